#pragma once

#include "Common/Compute/SpaceMath.h"

WX_BEGIN_MATH

// Output voxel j is the input at first + step * j, or along some axes halfway from there to the next voxel.
typedef struct {
  int4 inputSize, outputSize;
  int4 first, step;
  int halfwayAxes;  // a bit for each
  float share;      // of each voxel that is read
  int padding[2];
} Downsampling;

// A 2-D image passes as one slice, and one of up to three axes as one volume.
WX_INLINE float downsampledValue(WX_GLOBAL const float* input, const Downsampling* plan, int4 voxel) {
  const int4 first = plan->first + plan->step * voxel;
  float sum = 0.0f;
  int corner = plan->halfwayAxes;
  do {
    long offset = 0;
    WX_UNROLL
    for (int axis = 3; axis >= 0; --axis)
      offset = offset * intLane(plan->inputSize, axis) + intLane(first, axis) + (corner >> axis & 1);
    sum += plan->share * input[offset];
    corner = (corner - 1) & plan->halfwayAxes;  // the next subset of the axes
  } while (corner != plan->halfwayAxes);
  return sum;
}

WX_END_MATH
