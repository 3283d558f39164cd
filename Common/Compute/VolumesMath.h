#pragma once

// Grids with a fourth axis, which counts volumes.

#include "Common/Compute/SpaceMath.h"

WX_BEGIN_MATH

// As voxelAt().
WX_INLINE int4 voxelOfVolumesAt(int4 size, long n) {
  if (intLane(size, 3) == 1) return voxelAt(size, n);
  const long volume = (long)intLane(size, 0) * intLane(size, 1) * intLane(size, 2), number = n / volume;
  return voxelAt(size, n - number * volume) + makeInt4(0, 0, 0, (int)number);
}

WX_END_MATH
