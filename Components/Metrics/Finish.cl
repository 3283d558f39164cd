// Turns the measured sums into the metric's value, and into the table that weighs the samples.
// With LOCAL_TABLE, each group that scatters makes its own table, which is quicker than another launch.

#pragma once

#include "Common/Compute/Joint.cl"
#include "Common/Compute/Sums.cl"
#include "Components/Metrics/LaunchMath.h"
#include "Components/Metrics/MetricMath.h"

DEFINE_GROUP_REDUCTION(groupPartial, PartialSum, mergePartials)

// A short kernel is as slow as its chain of cache misses. A group of 32 fetches a kilobyte with one.
WX_INLINE void copyWords(__local uint4* to, __global const uint4* from, int count) {
  for (int word = get_local_id(0); word < count; word += 2 * get_local_size(0)) {
    const int other = min(word + (int)get_local_size(0), count - 1);
    const uint4 first = from[word], second = from[other];
    to[word] = first;
    if (other == word + get_local_size(0)) to[other] = second;
  }
}

#define COPY_TO_GROUP(to, from) \
  copyWords((__local uint4*)(to), (__global const uint4*)(from), sizeof(*(to)) / 16)

// In float4, for one reduction at a time: of MaxMeasureGroup partial sums, or two vectors per work-item.
enum { ScratchLength = 2 * MaxScatterGroup };

#if LOCAL_TABLE
#define OWN_WX_TABLE(index, name)
#else
#define OWN_WX_TABLE OWN_BUFFER
#endif

#define FINISH_ARGUMENTS                                                                         \
  int resultIndex, int turn, int partialCount, __global const TermConstants *restrict constants, \
      __global const PartialSum *restrict partials, __global const long *restrict bothCounts,    \
      WX_TABLE float *table, __global TermResult *results

// The whole group calls this. Returns the unit of the gradient's sums.
WX_INLINE float finishInGroup(FINISH_ARGUMENTS, int groups, __local MetricSettings* groupSettings,
                              __local float4* scratch) {
  const int worker = get_local_id(0), workers = get_local_size(0);
  const int mergers = min(min(workers, (int)MaxMeasureGroup), partialCount);
  PartialSum total = partials[min(worker, mergers - 1)];
  COPY_TO_GROUP(groupSettings, &constants->settings);
  for (int i = worker + mergers; worker < mergers && i < partialCount; i += mergers)
    total = mergePartials(total, partials[i]);
  total = groupPartialOfFirst(mergers, total, (__local PartialSum*)scratch);

  const MetricSettings settings = *groupSettings;
  const Finishing work = {total, bothCounts + turn * settings.histogram.cells, table, worker, workers};
  const Finished finished = finish(&settings, &work);
  const float largestSum = finished.largestWeight * total.largestForce * (float)total.valid;
  const float unit = fixedPointUnit(largestSum);
  const bool isLast = get_group_id(0) + 1 == groups;
  const float value = groupSumOfFirst(isLast ? workers : 1, splat(finished.valueShare), scratch).x;
  if (isLast && worker == 0)
    results[resultIndex] =
        termResult(&total, constants->setup.requiredShare, isfinite(largestSum) ? value : NAN, unit);
  return unit;
}

#define FINISH_IN_GROUP(groupSettings, scratch)                                                           \
  finishInGroup(resultIndex, turn, partialCount, constants, partials, bothCounts, table, results, groups, \
                groupSettings, scratch)

// Runs as one group.
__kernel void finishTerm(FINISH_ARGUMENTS, JOINT_ARGUMENTS) {
  __local MetricSettings groupSettings;
  __local float4 scratch[ScratchLength];
  TAKE_OWN_ARGUMENTS(finishTerm);
  FINISH_IN_GROUP(&groupSettings, scratch);
}
