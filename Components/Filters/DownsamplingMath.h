#pragma once

#include "Common/Compute/SpaceMath.h"
#include "Components/Interpolators/InterpolationMath.h"

WX_BEGIN_MATH

// Output voxel j is the input at first + step * j, interpolated linearly.
typedef struct {
  Layout input;
  int4 outputSize;
  float4 first, step;
} Downsampling;

// A 2-D image passes as one slice, and one of up to three axes as one volume.
WX_INLINE float downsampledValue(WX_GLOBAL const float* input, const Downsampling* plan, int4 voxel) {
  const int4 size = plan->input.size;
  const long volume = (long)intLane(size, 0) * intLane(size, 1) * intLane(size, 2);
  const float4 at = plan->first + plan->step * toFloat4(voxel);
  const int before = (int)lane(at, 3);
  const float beyond = lane(at, 3) - (float)before;
  input += before * volume;
  const float value = interpolate(input, &plan->input, 3, 1, at).value;
  if (beyond == 0.0f) return value;
  return value + beyond * (interpolate(input + volume, &plan->input, 3, 1, at).value - value);
}

WX_END_MATH
