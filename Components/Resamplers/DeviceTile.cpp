#include "Common/Launch.h"
#include "Common/Parallel.h"
#include "Common/Regions.h"
#include "Components/Resamplers/Tile.h"

namespace warpix {
namespace {

enum Counter { Doubtful, Clipped, CounterCount };  // as in Resample.cl

opencl::Kernel kernelOf(opencl::Queue& queue, const Tile& tile, const char* name) {
  return queue.kernel({.files = {"Components/Resamplers/Resample.cl"},
                       .defines = {{"DIM", std::to_string(tile.dimension)},
                                   {"ORDER", std::to_string(tile.order)},
                                   {"HAS_LINKS", tile.placed.links.empty() ? "0" : "1"}}},
                      name);
}

void writeDoubtful(Backend& backend, const Tile& tile, const Buffer& doubtful, int64_t count,
                   const Buffer& target, const Buffer& counters) {
  const auto affordable = static_cast<int64_t>(backend.availableMemory() / 2 / sizeof(math::SettledVoxel));
  const int64_t batch = std::clamp<int64_t>(affordable, 256, 1 << 20);
  opencl::Kernel kernel = kernelOf(*backend.queue(), tile, "writeSettled");
  for (int64_t first = 0; first < count; first += batch) {
    const auto numbers = backend.download<uint32_t>(doubtful, std::min(batch, count - first), first);
    std::vector<math::SettledVoxel> settled(numbers.size());
    parallelFor(std::ssize(numbers), 256, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        settled[i] = tile.settle(math::voxelAt(tile.plan.target.size, numbers[i]));
    });
    const Buffer voxels = backend.upload(settled);
    kernel.bind(tile.plan, voxels, static_cast<int>(settled.size()), tile.source, target, counters);
    launchItems(*backend.queue(), kernel, std::ssize(settled));
  }
}

void download(Backend& backend, const Buffer& target, const Region& region, const Image& result) {
  if (const auto place = contiguousBytes(result, region); !place.empty()) return backend.read(target, place);
  const Image part({result.geometry().cropped(region), result.pixelType()});
  backend.read(target, part.bytes());
  paste(part, region.start, result);
}

}  // namespace

int64_t resampleOnDevice(Backend& backend, const Tile& tile, const Image& result) {
  opencl::Queue& queue = *backend.queue();
  const auto voxels = static_cast<size_t>(tile.region.voxelCount());
  const Buffer target = backend.allocate(voxels * tile.plan.format.bytes);
  const Buffer doubtful = backend.allocate(voxels * sizeof(uint32_t));
  const Buffer counters = backend.zeros(CounterCount * sizeof(uint32_t));
  const Buffer links = backend.upload(tile.placed.links);

  opencl::Kernel kernel = kernelOf(queue, tile, "resampleTile");
  kernel.bind(tile.plan, links, tile.nodes, tile.source, target, doubtful, counters);
  const size_t group = groupSizeFor(kernel, 128), width = std::min<size_t>(group, 32);
  const Index& size = tile.region.size;
  queue.launch(kernel,
               {static_cast<size_t>(size[0]), static_cast<size_t>(size[1]), static_cast<size_t>(size[2])},
               {width, group / width, 1});

  writeDoubtful(backend, tile, doubtful, backend.download<uint32_t>(counters, 1, Doubtful)[0], target,
                counters);
  download(backend, target, tile.region, result);
  return backend.download<uint32_t>(counters, 1, Clipped)[0];
}

}  // namespace warpix
