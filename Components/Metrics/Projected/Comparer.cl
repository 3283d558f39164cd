#include "Common/Compute/LaunchParts.cl"
#include "Common/Compute/Sums.cl"
#include "Components/Metrics/Projected/ComparisonMath.h"

DEFINE_GROUP_REDUCTION(groupLargest, float4, greater4)

// This work-item's share of its group's part of a sheet.
WX_INLINE float4 compareShare(const Comparison* work, int pass, __global const float* fixed,
                              __global const float* sheets, float4 factors) {
  __global const float* projected = sheets + get_global_id(1) * work->length;
  const int first = work->first + groupNumber(0) * work->partLength;
  const int end = min(first + work->partLength, work->end);
  float sums[4] = {neutralOf(pass), neutralOf(pass), neutralOf(pass), neutralOf(pass)};
  for (int at = first + get_local_id(0); at < end; at += get_local_size(0))
    comparePixel(work, pass, fixed + at, projected + at, factors, 0.0f, sums);
  return makeFloat4(sums[0], sums[1], sums[2], sums[3]);
}

// Both have a group for each part of each pose's sheet.
__kernel void sumPixels(Comparison work, int partCount, __global const float* restrict fixed,
                        __global const float* restrict sheets, __global const float4* restrict factors,
                        __global float4* parts) {
  __local float4 scratch[MaxGroup];
  const float4 sums =
      groupSum(compareShare(&work, work.pass, fixed, sheets, factors[get_global_id(1)]), scratch);
  if (get_local_id(0) == 0) parts[get_global_id(1) * partCount + groupNumber(0)] = sums;
}

__kernel void findSteepest(Comparison work, int partCount, __global const float* restrict fixed,
                           __global const float* restrict sheets, __global float4* parts) {
  __local float4 scratch[MaxGroup];
  const float4 largest =
      groupLargest(compareShare(&work, FindsSteepest, fixed, sheets, splat(0.0f)), scratch);
  if (get_local_id(0) == 0) parts[get_global_id(1) * partCount + groupNumber(0)] = largest;
}
