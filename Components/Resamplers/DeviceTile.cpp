#include <algorithm>

#include "Common/Base/Parallel.h"
#include "Common/Compute/Frames.h"
#include "Common/Image/Regions.h"
#include "Components/Resamplers/Jacobian.cl.h"
#include "Components/Resamplers/Resample.cl.h"
#include "Components/Resamplers/ResampleProgram.h"
#include "Components/Resamplers/Tile.h"

namespace warpix {
namespace {

math::Mapping mappingOf(int dimension, int64_t links, int firstOrder, bool isAligned) {
  if (links == 0) return math::MapsLinearly;
  if (dimension != 3 || links > 1 || firstOrder != 3) return math::MapsAnyChain;
  return isAligned ? math::MapsAlignedGrid : math::MapsObliqueGrid;
}

math::Mapping mappingOf(const Tile& tile) {
  if (tile.inverse != nullptr) return math::MapsInverse;
  const std::vector<math::ChainLink>& links = tile.placed.links;
  const math::ChainLink first = links.empty() ? math::ChainLink{} : links[0];
  const math::float4 alongZ = first.toGrid.fromIndex.columns[2];
  return mappingOf(tile.dimension, std::ssize(links), first.order, alongZ[0] == 0 && alongZ[1] == 0);
}

constexpr size_t groupWidth = 16, groupHeight = math::MaxGroup / groupWidth;

size_t localBytesOf(const math::StagedBox& box) {
  return sizeof(float) * math::StagedRowPitch * box.size[1] * box.size[2];
}

// For groups that are `depth` voxels deep. Nothing if the map turns or thins the source too much.
std::optional<math::StagedBox> stagedBoxOf(const math::ResampleTile& plan, int depth, size_t localMemory) {
  const math::float4 extent{groupWidth - 1, groupHeight - 1, static_cast<float>(depth - 1)};
  const math::Box reach = multiplyBounds(plan.toSource.fromIndex, {math::float4{}, extent});
  const math::float4 span = reach.high - reach.low + 2 * plan.tolerance;
  if (!math::allLanes(span < math::StagedRowPitch - 4, 3)) return std::nullopt;
  // A position's four taps begin at the voxel before its cell.
  const math::StagedBox box{reach.low - (1 + plan.tolerance), math::truncated(span) + 5};
  return localBytesOf(box) < localMemory ? std::optional(box) : std::nullopt;
}

struct Variant {
  int dimension, reading;
  math::Mapping mapping;
  bool writesIntegers;
  int channels;

  // On a CPU, local memory is no faster and barriers are dear.
  bool mayStageOn(const opencl::DeviceInfo& device) const {
    return device.isGpu && mapping == math::MapsLinearly && dimension == 3 && reading == 3 && channels == 1;
  }

  opencl::ProgramSource program(bool stages) const {
    return programWith({"Components/Resamplers/Resample.cl"}, {{"DIM", dimension},
                                                               {"READING", reading},
                                                               {"MAPPING", mapping},
                                                               {"WRITES_INTEGERS", writesIntegers},
                                                               {"STAGES", stages},
                                                               {"MOST_CHANNELS", channels == 1}});
  }
};

class DeviceTile {
 public:
  DeviceTile(Backend& backend, const Tile& tile, size_t targetBytes)
      : backend_(backend),
        tile_(tile),
        target_(backend.allocate(targetBytes)),
        doubtful_(backend.allocate(tile.region.voxelCount() * sizeof(uint32_t))),
        counters_(backend.zeros(math::TileCounterCount * sizeof(uint32_t))),
        links_(backend.upload(tile.placed.links)) {}

  void resample(int reading, const Image& result, const Region& place) {
    const math::Mapping mapping = mappingOf(tile_);
    // A long column repays summing the planes of an aligned grid.
    const int depth = mapping == math::MapsAlignedGrid ? 64 : mapping == math::MapsObliqueGrid ? 32 : 8;
    const opencl::DeviceInfo& device = backend_.queue()->device();
    const Variant variant{tile_.dimension, reading, mapping, tile_.plan.format.isInteger != 0,
                          tile_.plan.channels};
    const auto box =
        variant.mayStageOn(device) ? stagedBoxOf(tile_.plan, depth, device.localMemory) : std::nullopt;
    const opencl::ProgramSource program = variant.program(box.has_value());
    kernels::ResampleTile kernel(backend_, program);
    kernel.set("tile"_arg = tile_.plan,
               "firstLink"_arg = mapping == math::MapsLinearly ? math::ChainLink{} : tile_.placed.links[0],
               "depth"_arg = depth, "links"_arg = links_, "nodes"_arg = tile_.nodes,
               "folds"_arg = tile_.folds, "source"_arg = tile_.source, "target"_arg = target_,
               "doubtful"_arg = doubtful_, "counters"_arg = counters_,
               "box"_arg = box.value_or(math::StagedBox{}),
               "staged"_arg = opencl::LocalMemory{box ? localBytesOf(*box) : sizeof(float)});
    launch(kernel, depth);

    forDoubtfulVoxels([&](const std::vector<uint32_t>& numbers) {
      std::vector<math::SettledVoxel> settled(numbers.size());
      inParallel(numbers, [&](int64_t i, math::int4 voxel) { settled[i] = tile_.settle(voxel); });
      const Buffer voxels = backend_.upload(settled);
      kernels::WriteSettled(backend_, program)
          .set("tile"_arg = tile_.plan, "voxels"_arg = voxels, "count"_arg = static_cast<int>(settled.size()),
               "source"_arg = tile_.source, "target"_arg = target_, "counters"_arg = counters_)
          .launchItems(settled.size());
    });
    tile_.keptResult ? keep(result.info(), place) : download(result, place);
    tile_.report->addClipped(count(math::ClippedCounter));
  }

  void differentiate(const Image& result, const Region& place) {
    kernels::JacobianTile kernel(
        backend_, programWith({"Components/Resamplers/Jacobian.cl"}, {{"DIM", tile_.dimension}}));
    kernel.set("tile"_arg = tile_.plan, "links"_arg = links_, "nodes"_arg = tile_.nodes,
               "target"_arg = target_, "doubtful"_arg = doubtful_, "counters"_arg = counters_);
    launch(kernel, 1);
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
  int64_t count(math::TileCounter counter) { return backend_.download<uint32_t>(counters_, 1, counter)[0]; }

  void launch(auto& kernel, int depth) {
    opencl::Range items;
    std::copy_n(tile_.region.size.begin(), items.size(), items.begin());
    items[tile_.dimension - 1] = ceilDiv(tile_.region.size[tile_.dimension - 1], depth);
    const size_t group = kernel.groupSize(), width = std::min(group, groupWidth);
    constexpr int newtonSteps = 16;
    const int splines =
        tile_.plan.linkCount * (tile_.inverse != nullptr ? newtonSteps : 1) + tile_.plan.channels;
    kernel.withWork(tile_.region.voxelCount(), splines, splineWork).launch(items, {width, group / width, 1});
  }

  template <class Visit>
  void forDoubtfulVoxels(Visit visit) {
    const auto affordable = static_cast<int64_t>(backend_.availableMemory() / 2 / sizeof(math::SettledVoxel));
    const int64_t batch = std::clamp<int64_t>(affordable, 256, 1 << 19), total = count(math::DoubtfulCounter);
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
    backend_.queue()->copy(*deviceBufferOf(target_), *deviceBufferOf(tile_.keptResult),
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
  const Tile& tile_;
  Buffer target_, doubtful_, counters_, links_;
};

}  // namespace

opencl::Programs resamplePrograms(const opencl::DeviceInfo& device, const WarpSettings& settings,
                                  int dimension, int channels, std::span<const int> orders) {
  const int reading = readingOf(settings);
  const PixelType written =
      copiesValues(reading) ? settings.pixelType : interpolatedTypeFor(settings.pixelType);
  std::vector<int> links(orders.begin(), orders.end());
  std::erase(links, 0);
  opencl::Programs programs;
  for (const bool isAligned : {false, true}) {
    const Variant variant{dimension, reading,
                          mappingOf(dimension, std::ssize(links), links.empty() ? 0 : links[0], isAligned),
                          isInteger(written), channels};
    if (variant.mayStageOn(device)) programs.push_back(variant.program(true));
    programs.push_back(variant.program(false));
  }
  return programs;
}

void resampleOnDevice(Backend& backend, const Tile& tile, const Image& result, const Region& place) {
  DeviceTile own(backend, tile, place.voxelCount() * tile.plan.channels * bytesOf(result.pixelType()));
  tile.reading ? own.resample(*tile.reading, result, place) : own.differentiate(result, place);
}

}  // namespace warpix
