#pragma once

#include <vector>

#include "Components/Metrics/Dense/DenseLoops.h"

namespace warpix {

// The native warp for what the preset "accurate" uses: linear interpolation, and a transform that is linear,
// or whose nodes lie along the voxels' axes. A row of voxels then needs no search for its nodes.
class AlignedWarp {
 public:
  static bool serves(const DenseState& state);

  AlignedWarp(Backend& backend, const DenseState& state);

  void run();

  // For each voxel of an axis: the node before it, and the weights of that and the next. Both are 0 beyond
  // the grid.
  struct AxisTaps {
    std::vector<int> nodes;
    std::vector<float> low, high;
  };

 private:
  void spreadNodes();

  const DenseState& state_;
  std::array<AxisTaps, 3> taps_;
  int64_t pitch_;
  Buffer spread_;  // each row of nodes at the voxels' columns, as a row for each axis
};

}  // namespace warpix
