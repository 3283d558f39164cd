#include "Common/Compute/Sums.cl"
#include "Components/Filters/StatisticsMath.h"

DEFINE_GROUP_REDUCTION(groupSummary, float4, mergeSummaries)

__kernel void summarise(__global const float* restrict pixels, int4 size, long count,
                        __global const uchar* mask, MaskPlacement placement, __global float4* summaries) {
  __local float4 scratch[MaxWideGroup];
  float4 summary = emptySummary();
  for (long i = get_global_id(0); i < count; i += get_global_size(0)) {
    if (!mask || isVoxelInMask(mask, &placement, voxelAt(size, i)))
      summary = mergeSummaries(summary, summaryOf(pixels[i]));
  }
  summary = groupSummary(summary, scratch);
  if (get_local_id(0) == 0) summaries[get_group_id(0)] = summary;
}
