#pragma once

// The one scheme of blocks. It depends on a level's grid and keys alone, never on threads or workers.

#include "Common/Image/Space.h"

namespace warpix {

// Calls visit(number, index) for each point of a region of up to 3 axes, in the order of their numbers.
void forEachIndex(const Region& region, const auto& visit) {
  Index index = region.start;
  int64_t number = 0;
  for (index[2] = region.start[2]; index[2] < region.start[2] + region.size[2]; ++index[2]) {
    for (index[1] = region.start[1]; index[1] < region.start[1] + region.size[1]; ++index[1]) {
      for (index[0] = region.start[0]; index[0] < region.start[0] + region.size[0]; ++index[0])
        visit(number++, index);
    }
  }
}

// A level's field has a node at every few corners of the fixed voxels. The blocks' cores share the nodes out,
// and each block reaches a margin into its neighbours' cores.
class BlockGrid {
 public:
  BlockGrid(const Geometry& voxels, double cellSize, int64_t mostVoxels);

  const Geometry& nodes() const { return nodes_; }
  int64_t count() const { return product(counts_); }

  Region coreOf(int64_t block) const;
  Region nodesOf(int64_t block) const;
  Region voxelsOf(int64_t block) const;                        // between its nodes
  std::vector<int64_t> blocksNear(const Region& nodes) const;  // all that have any of these, and a few more

  // A block's share in a node, along one axis. It falls smoothly across the overlap with the next block.
  float weightOf(const Region& blockNodes, int axis, int64_t node) const;

 private:
  int64_t widthOf(int axis) const;

  Geometry nodes_;
  Index voxels_, cell_{1, 1, 1, 1, 1}, margin_{}, counts_{1, 1, 1, 1, 1};
};

}  // namespace warpix
