#include "Components/Resamplers/WarpParts.h"

#include <algorithm>
#include <ranges>

#include "Common/Base/Parallel.h"
#include "Common/Image/Regions.h"
#include "Components/Resamplers/SeriesResampler.h"

namespace warpix {
namespace {

// A compact part needs the least of the source around it, and one with long rows the fewest calls to read and
// write. So its shortest side is doubled in turn, where the first counts an eighth.
Index shapeOfParts(const Geometry& grid, const Index& tileShape, int64_t mostVoxels) {
  Index shape{1, 1, 1, 1, 1};
  for (int axis = 0; axis < grid.dimension; ++axis) shape[axis] = std::min(tileShape[axis], grid.size[axis]);
  const auto lengthOf = [&](int axis) {
    return shape[axis] == grid.size[axis] ? INT64_MAX : shape[axis] * (axis == 0 ? 1 : 8);
  };
  while (shape != grid.size) {
    const int axis = std::ranges::min(std::views::iota(0, grid.dimension), {}, lengthOf);
    Index larger = shape;
    larger[axis] = std::min(2 * shape[axis], grid.size[axis]);
    if (product(larger) > mostVoxels) break;
    shape = larger;
  }
  // As many parts, without a sliver at the end.
  for (int axis = 0; axis < grid.dimension; ++axis)
    shape[axis] = roundUp(ceilDiv(grid.size[axis], ceilDiv(grid.size[axis], shape[axis])), tileShape[axis]);
  return shape;
}

}  // namespace

std::vector<Region> partsOf(const Warp& warp, const Index& tileShape, int64_t mostVoxels) {
  const Geometry& grid = warp.grid;
  std::vector<Region> parts;
  // A series is resampled frame after frame.
  if (isSeriesWarp(warp)) {
    forEachBlock(grid.whole(), mostVoxels, [&](const Region& block) { parts.push_back(block); });
    return parts;
  }
  const Index size = resultInfoOf(warp).geometry.size, shape = shapeOfParts(grid, tileShape, mostVoxels);
  Region places;
  std::ranges::transform(size, shape, places.size.begin(), ceilDiv);
  for (int64_t number = 0; number < places.voxelCount(); ++number) {
    Region& part = parts.emplace_back(Region{voxelOf(places, number)});
    for (int axis = 0; axis < maxAxes; ++axis) {
      part.start[axis] *= shape[axis];
      part.size[axis] = std::min(shape[axis], size[axis] - part.start[axis]);
    }
  }
  return parts;
}

}  // namespace warpix
