#pragma once

// The points of DistancePreservingRigidityPenalty, from a segmentation of the fixed image.

#include <vector>

#include "Common/Image/Image.h"
#include "Common/Image/Space.h"
#include "Components/Metrics/Lattice/LatticeMath.h"

namespace warpix {

// As in elastix, a higher label is not kept rigid, but counts when the penalty is averaged.
constexpr int lastRigidLabel = 5;

struct RigidLattice {
  AffineMap toWorld;
  Index size;
  std::vector<math::RigidPoint> points;  // those with a partner
  std::vector<int> numbers;              // for each cell that is one of those, which
};

// As in elastix, the lattice runs along the world's axes through the image's first voxel, and takes the whole
// part of the linearly interpolated label. `spacing` is in voxels.
RigidLattice rigidLatticeOf(const Image& image, const Vector& spacing);

}  // namespace warpix
