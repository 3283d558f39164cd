#pragma once

#include "Common/Compute/SpaceMath.h"

WX_BEGIN_MATH

// From a node's place in the buffer to that of the next along an axis, or the one before. 0 if there is none.
WX_INLINE int toNext(const Layout* layout, int4 node, int axis) {
  const int stride = axis == 0 ? 1 : axis == 1 ? layout->rowStride : layout->sliceStride;
  return intLane(node, axis) + 1 < intLane(layout->size, axis) ? stride : 0;
}

WX_INLINE int toPrevious(const Layout* layout, int4 node, int axis) {
  const int stride = axis == 0 ? 1 : axis == 1 ? layout->rowStride : layout->sliceStride;
  return intLane(node, axis) > 0 ? -stride : 0;
}

// Just short of a grid's last point, so that linear interpolation stays within the grid.
WX_INLINE float4 lastPositionIn(const Layout* layout) { return toFloat4(layout->size - 1) * 0.9999999f; }

// NaN becomes 0.
WX_INLINE float4 clamped4(float4 position, float4 last) {
  return lesser4(greater4(position, splat(0.0f)), last);
}

WX_END_MATH
