// Turns the measured sums into the metric's value, and into the table that weighs the samples.
// With LOCAL_TABLE, each group that scatters makes its own table, which is quicker than another launch.

#pragma once

#include "Common/Compute/Sums.cl"
#include "Components/Metrics/LaunchMath.h"
#include "Components/Metrics/MetricMath.h"

DEFINE_GROUP_REDUCTION(groupPartial, PartialSum, mergePartials)

// A short kernel is as slow as its chain of cache misses. This fetches a whole struct with one.
#define COPY_TO_GROUP(to, from)                                                              \
  for (int word = get_local_id(0); word < (int)sizeof(*(to)) / 4; word += get_local_size(0)) \
  ((__local uint*)(to))[word] = ((__global const uint*)(from))[word]

// In float4, for one reduction at a time: of MaxMeasureGroup partial sums, or two vectors per work-item.
enum { ScratchLength = 2 * MaxScatterGroup };

#define FINISH_ARGUMENTS                                                                                 \
  int resultIndex, int turn, int partialCount, __global const TermSetup *restrict setups,                \
      __global const MetricSettings *restrict allSettings, __global const PartialSum *restrict partials, \
      __global const long *restrict bothCounts, WX_TABLE float *table, __global TermResult *results

// The whole group calls this. Returns the unit of the gradient's sums.
WX_INLINE float finishInGroup(FINISH_ARGUMENTS, __local MetricSettings* groupSettings,
                              __local float4* scratch) {
  const int worker = get_local_id(0), workers = get_local_size(0);
  const int mergers = min(min(workers, (int)MaxMeasureGroup), partialCount);
  COPY_TO_GROUP(groupSettings, allSettings);
  PartialSum total = emptyPartial();
  for (int i = worker; worker < mergers && i < partialCount; i += mergers)
    total = mergePartials(total, partials[i]);
  total = groupPartialOfFirst(mergers, total, (__local PartialSum*)scratch);

  const MetricSettings settings = *groupSettings;
  const Finishing work = {total, bothCounts + turn * settings.histogram.cells, table, worker, workers};
  const Finished finished = finish(&settings, &work);
  const float largestSum = finished.largestWeight * total.largestForce * (float)total.valid;
  const float unit = fixedPointUnit(largestSum);
  const bool isLast = get_group_id(0) + 1 == get_num_groups(0);
  const float value = groupSumOfFirst(isLast ? workers : 1, splat(finished.valueShare), scratch).x;
  if (isLast && worker == 0)
    results[resultIndex] =
        termResult(&total, setups->requiredShare, isfinite(largestSum) ? value : NAN, unit);
  return unit;
}

#define FINISH_IN_GROUP(groupSettings, scratch)                                                             \
  finishInGroup(resultIndex, turn, partialCount, setups, allSettings, partials, bothCounts, table, results, \
                groupSettings, scratch)

// Runs as one group.
__kernel void finishTerm(FINISH_ARGUMENTS) {
  __local MetricSettings groupSettings;
  __local float4 scratch[ScratchLength];
  FINISH_IN_GROUP(&groupSettings, scratch);
}
