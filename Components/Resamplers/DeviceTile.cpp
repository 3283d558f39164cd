#include <algorithm>

#include "Common/Base/Parallel.h"
#include "Common/Compute/Frames.h"
#include "Common/Compute/Launch.h"
#include "Common/Image/Regions.h"
#include "Components/Resamplers/Tile.h"

namespace warpix {
namespace {

// As in Resample.cl.
enum Counter { Doubtful, Clipped, CounterCount };
enum Mapping { Linear, AlignedGrid, ObliqueGrid, AnyChain, Inverse };

// OpenCL promises no more room for a kernel's arguments.
static_assert(sizeof(math::ResampleTile) + sizeof(math::ChainLink) + 8 * sizeof(cl_mem) <= 1024);

Mapping mappingOf(const Tile& tile) {
  const std::vector<math::ChainLink>& links = tile.placed.links;
  if (tile.inverse != nullptr) return Inverse;
  if (links.empty()) return Linear;
  if (tile.dimension != 3 || links.size() > 1 || links[0].order != 3) return AnyChain;
  const math::float4 alongZ = links[0].toGrid.fromIndex.columns[2];
  return alongZ[0] == 0 && alongZ[1] == 0 ? AlignedGrid : ObliqueGrid;
}

class DeviceTile {
 public:
  DeviceTile(Backend& backend, const Tile& tile, size_t targetBytes)
      : backend_(backend),
        queue_(*backend.queue()),
        tile_(tile),
        target_(backend.allocate(targetBytes)),
        doubtful_(backend.allocate(tile.region.voxelCount() * sizeof(uint32_t))),
        counters_(backend.zeros(CounterCount * sizeof(uint32_t))),
        links_(backend.upload(tile.placed.links)) {}

  void resample(int reading, const Image& result, const Region& place) {
    const Mapping mapping = mappingOf(tile_);
    const opencl::ProgramSource program{
        .files = {"Components/Resamplers/Resample.cl"},
        .defines = {{"DIM", std::to_string(tile_.dimension)},
                    {"READING", std::to_string(reading)},
                    {"MAPPING", std::to_string(mapping)},
                    {"WRITES_INTEGERS", std::to_string(tile_.plan.format.isInteger)},
                    {"MOST_CHANNELS", tile_.plan.channels == 1 ? "1" : "0"}}};
    // A long column repays summing the planes of an aligned grid.
    const int depth = mapping == AlignedGrid ? 64 : mapping == ObliqueGrid ? 32 : 8;
    opencl::Kernel kernel = kernelOf(queue_, program, "resampleTile");
    kernel.bind(tile_.plan, mapping == Linear ? math::ChainLink{} : tile_.placed.links[0], depth, links_,
                tile_.nodes, tile_.folds, tile_.source, target_, doubtful_, counters_);
    launch(kernel, depth);

    forDoubtfulVoxels([&](const std::vector<uint32_t>& numbers) {
      std::vector<math::SettledVoxel> settled(numbers.size());
      inParallel(numbers, [&](int64_t i, math::int4 voxel) { settled[i] = tile_.settle(voxel); });
      const Buffer voxels = backend_.upload(settled);
      opencl::Kernel writer = kernelOf(queue_, program, "writeSettled");
      writer.bind(tile_.plan, voxels, static_cast<int>(settled.size()), tile_.source, target_, counters_);
      launchItems(queue_, writer, std::ssize(settled));
    });
    tile_.keptResult ? keep(result.info(), place) : download(result, place);
    tile_.report->addClipped(count(Clipped));
  }

  void differentiate(const Image& result, const Region& place) {
    opencl::Kernel kernel = kernelOf(queue_,
                                     {.files = {"Components/Resamplers/Jacobian.cl"},
                                      .defines = {{"DIM", std::to_string(tile_.dimension)}}},
                                     "jacobianTile");
    launch(kernel.bind(tile_.plan, links_, tile_.nodes, target_, doubtful_, counters_), 1);
    download(result, place);
    const math::Layout layout = layoutOf(result.geometry().size, place);
    forDoubtfulVoxels([&](const std::vector<uint32_t>& numbers) {
      inParallel(numbers, [&](int64_t /*i*/, math::int4 voxel) {
        const math::Matrix3 jacobian = tile_.settleJacobian(voxel);
        math::writeJacobian(result.values<float>().data(), math::offsetOf(&layout, 3, voxel),
                            tile_.plan.channels, tile_.dimension, &jacobian);
      });
    });
  }

 private:
  int64_t count(Counter counter) { return backend_.download<uint32_t>(counters_, 1, counter)[0]; }

  void launch(const opencl::Kernel& kernel, int depth) {
    opencl::Range items;
    std::copy_n(tile_.region.size.begin(), items.size(), items.begin());
    items[tile_.dimension - 1] = ceilDiv(tile_.region.size[tile_.dimension - 1], depth);
    const size_t group = groupSizeFor(kernel, 128), width = std::min<size_t>(group, 16);
    queue_.launch(kernel, items, {width, group / width, 1});
  }

  template <class Visit>
  void forDoubtfulVoxels(Visit visit) {
    const auto affordable = static_cast<int64_t>(backend_.availableMemory() / 2 / sizeof(math::SettledVoxel));
    const int64_t batch = std::clamp<int64_t>(affordable, 256, 1 << 19), total = count(Doubtful);
    for (int64_t first = 0; first < total; first += batch) {
      visit(backend_.download<uint32_t>(doubtful_, std::min(batch, total - first), first));
    }
  }

  template <class Visit>
  void inParallel(const std::vector<uint32_t>& numbers, Visit visit) const {
    parallelFor(std::ssize(numbers), 256, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) visit(i, math::voxelAt(tile_.plan.target.size, numbers[i]));
    });
  }

  void keep(const ImageInfo& result, const Region& place) {
    const size_t voxel = result.channels * bytesOf(result.pixelType);
    const auto sideOf = [&](const Index& size, const Index& start) {
      const size_t row = size[0] * voxel, slice = size[1] * row;
      return opencl::Rectangle::Side{start[0] * voxel + start[1] * row + start[2] * slice, row, slice};
    };
    const opencl::Range size{place.size[0] * voxel, static_cast<size_t>(place.size[1]),
                             static_cast<size_t>(place.size[2])};
    queue_.copy(*deviceBufferOf(target_), *deviceBufferOf(tile_.keptResult),
                {size, sideOf(result.geometry.size, place.start), sideOf(place.size, {})});
  }

  void download(const Image& result, const Region& place) {
    if (const auto bytes = contiguousBytes(result, place); !bytes.empty())
      return backend_.read(target_, bytes);
    const Image part({result.geometry().cropped(place), result.pixelType(), result.info().channels});
    backend_.read(target_, part.bytes());
    paste(part, place.start, result);
  }

  Backend& backend_;
  opencl::Queue& queue_;
  const Tile& tile_;
  Buffer target_, doubtful_, counters_, links_;
};

}  // namespace

void resampleOnDevice(Backend& backend, const Tile& tile, const Image& result, const Region& place) {
  DeviceTile own(backend, tile, place.voxelCount() * tile.plan.channels * bytesOf(result.pixelType()));
  tile.reading ? own.resample(*tile.reading, result, place) : own.differentiate(result, place);
}

}  // namespace warpix
