#include "Components/Filters/DownsamplingMath.h"

__kernel void downsample(__global const float* restrict input, __global float* restrict output,
                         Downsampling plan, long count) {
  const long i = get_global_id(0);
  if (i < count) output[i] = downsampledValue(input, &plan, voxelOfVolumesAt(plan.outputSize, i));
}
