#pragma once

#include "Common/Compute/SpaceMath.h"

WX_BEGIN_MATH

// The lanes of a summary are the least value, the greatest, the sum and the count.
WX_INLINE float4 emptySummary(void) { return makeFloat4(INFINITY, -INFINITY, 0.0f, 0.0f); }
WX_INLINE float4 summaryOf(float value) { return makeFloat4(value, value, value, 1.0f); }

WX_INLINE float4 mergeSummaries(float4 a, float4 b) {
  return makeFloat4(lesser(lane(a, 0), lane(b, 0)), greater(lane(a, 1), lane(b, 1)), lane(a, 2) + lane(b, 2),
                    lane(a, 3) + lane(b, 3));
}

// A 2-D image passes as one slice.
WX_INLINE bool isVoxelInMask(WX_GLOBAL const uchar* mask, const MaskPlacement* placement, int4 voxel) {
  return isInMask(mask, placement, 3, toFloat4(voxel), splat(0.0f));
}

WX_END_MATH
