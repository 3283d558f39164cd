#pragma once

#include "Components/Interpolators/InterpolationMath.h"

WX_BEGIN_MATH

// Output voxel j is the input at first + step * j, interpolated linearly.
typedef struct {
  Layout input;
  int4 outputSize;
  float4 first, step;
} Downsampling;

// A 2-D image passes as one slice.
WX_INLINE float downsampledValue(WX_GLOBAL const float* input, const Downsampling* plan, int4 voxel) {
  return interpolate(input, &plan->input, 3, 1, plan->first + plan->step * toFloat4(voxel)).value;
}

WX_END_MATH
