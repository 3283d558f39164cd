#pragma once

// Derivatives that come from the neighbours of the nearest voxel, whatever interpolates the value.

#include "Common/Compute/SpaceMath.h"

WX_BEGIN_MATH

// CentralDerivatives are central differences that repeat the border. EdgeDerivatives are 1 where only the
// next voxel has a label, -1 where only the one before has it, and 0 on the border.
enum { SplineDerivatives = 0, CentralDerivatives = 1, EdgeDerivatives = 2 };

WX_INLINE bool hasLabel(float value, float label) { return fabs(value - label) < 0.001f; }

// Per voxel, along the image's axes. `at` must be inside the image's buffer.
WX_INLINE float4 voxelDerivative(WX_GLOBAL const float* voxels, const Layout* layout, int dim, int kind,
                                 float label, float4 at) {
  int4 voxel = truncated(at + 0.5f);
  voxel += voxel >= layout->size;  // a true lane is -1; the sum can round up at the far border
  WX_GLOBAL const float* own = voxels + offsetOf(layout, dim, voxel);
  float4 derivative = splat(0.0f);
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis) {
    const int stride = axis == 0 ? 1 : axis == 1 ? layout->rowStride : layout->sliceStride;
    const bool isFirst = intLane(voxel, axis) == 0,
               isLast = intLane(voxel, axis) + 1 == intLane(layout->size, axis);
    const float before = own[isFirst ? 0 : -stride], after = own[isLast ? 0 : stride];
    const float edge =
        isFirst || isLast ? 0.0f : (float)hasLabel(after, label) - (float)hasLabel(before, label);
    derivative += unitVector(axis) * (kind == EdgeDerivatives ? edge : 0.5f * (after - before));
  }
  return derivative;
}

WX_END_MATH
