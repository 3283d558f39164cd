#pragma once

#include "Common/Compute/CompatMath.h"

// voxelAt() for a grid of under 2^31 nodes, as a GPU divides ints much faster than longs.
WX_INLINE int4 nodeAt(int4 size, int node) {
  const int row = node / size.x;
  return (int4)(node - row * size.x, row % size.y, row / size.y, 0);
}
