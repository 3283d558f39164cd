#include "Components/Blocks/BlockGrid.h"

#include <algorithm>
#include <cmath>

#include "Common/Base/Parallel.h"
#include "Common/Image/Regions.h"
#include "Components/Metrics/Dense/GatherMath.h"

namespace warpix {

BlockGrid::BlockGrid(const Geometry& voxels, double cellSize, int64_t mostVoxels)
    : nodes_(voxels), voxels_(voxels.size) {
  const double side = std::pow(static_cast<double>(mostVoxels), 1.0 / voxels.dimension);
  const double marginInVoxels = std::clamp(side / 16, 8.0, 32.0);
  const Vector corner = indexToWorld(voxels)(Vector::Constant(-0.5));
  nodes_.tags.reset();
  for (int axis = 0; axis < voxels.dimension; ++axis) {
    cell_[axis] =
        std::llround(std::clamp<double>(cellSize / voxels.spacing[axis], 2, math::WidestGatheredCell));
    margin_[axis] = std::llround(marginInVoxels / static_cast<double>(cell_[axis]));
    nodes_.origin[axis] = corner[axis];
    nodes_.spacing[axis] *= static_cast<double>(cell_[axis]);
    // A coarse level may lack up to a voxel of the image.
    nodes_.size[axis] = voxels.size[axis] / cell_[axis] + 2;
  }
  for (;;) {
    Index widths{1, 1, 1, 1, 1};
    for (int axis = 0; axis < voxels.dimension; ++axis) widths[axis] = widthOf(axis);
    const auto widest = std::ranges::max_element(widths) - widths.begin();
    const bool isThin = nodes_.size[widest] / (counts_[widest] + 1) <= 2 * margin_[widest];
    if (product(widths) <= mostVoxels || isThin) break;
    ++counts_[widest];
  }
}

int64_t BlockGrid::widthOf(int axis) const {
  const int64_t margins = std::min<int64_t>(counts_[axis] - 1, 2) * margin_[axis];
  return std::min((ceilDiv(nodes_.size[axis], counts_[axis]) + margins) * cell_[axis], voxels_[axis]);
}

Region BlockGrid::coreOf(int64_t block) const {
  const Index place = voxelOf({{}, counts_}, block);
  Region core;
  for (int axis = 0; axis < nodes_.dimension; ++axis) {
    core.start[axis] = partStart(nodes_.size[axis], counts_[axis], place[axis]);
    core.size[axis] = partStart(nodes_.size[axis], counts_[axis], place[axis] + 1) - core.start[axis];
  }
  return core;
}

Region BlockGrid::nodesOf(int64_t block) const {
  Region region = coreOf(block);
  for (int axis = 0; axis < nodes_.dimension; ++axis) {
    region.start[axis] -= margin_[axis];
    region.size[axis] += 2 * margin_[axis] + 1;
  }
  return overlapOf(region, nodes_.whole()).value();
}

Region BlockGrid::voxelsOf(int64_t block) const {
  Region region = nodesOf(block);
  for (int axis = 0; axis < nodes_.dimension; ++axis) {
    region.start[axis] *= cell_[axis];
    region.size[axis] = (region.size[axis] - 1) * cell_[axis];
  }
  return overlapOf(region, {{}, voxels_}).value();
}

std::vector<int64_t> BlockGrid::blocksNear(const Region& nodes) const {
  Region places;
  for (int axis = 0; axis < nodes_.dimension; ++axis) {
    const auto placeOf = [&](int64_t node) {
      return std::clamp<int64_t>(((node + 1) * counts_[axis] - 1) / nodes_.size[axis], 0, counts_[axis] - 1);
    };
    places.start[axis] = placeOf(nodes.start[axis] - margin_[axis] - 1);
    places.size[axis] =
        placeOf(nodes.start[axis] + nodes.size[axis] + margin_[axis]) + 1 - places.start[axis];
  }
  std::vector<int64_t> blocks(places.voxelCount());
  for (int64_t i = 0; i < std::ssize(blocks); ++i) {
    const Index place = voxelOf(places, i);
    blocks[i] = place[0] + counts_[0] * (place[1] + counts_[1] * place[2]);
  }
  return blocks;
}

float BlockGrid::weightOf(const Region& blockNodes, int axis, int64_t node) const {
  const int64_t first = blockNodes.start[axis], last = first + blockNodes.size[axis] - 1;
  const int64_t overlap = 2 * margin_[axis];
  const int64_t depth = std::min(
      {overlap, first > 0 ? node - first : overlap, last + 1 < nodes_.size[axis] ? last - node : overlap});
  const float share = depth == overlap ? 1 : static_cast<float>(depth) / static_cast<float>(overlap);
  return share * share * (3 - 2 * share);
}

}  // namespace warpix
