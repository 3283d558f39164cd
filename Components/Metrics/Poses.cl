// The values of a metric of the images at several poses, one along the second axis of each launch. It has the
// defines of SampledTerm.cl, and LOCAL_TABLE is 0.

#include "Common/Compute/LaunchParts.cl"
#include "Components/Metrics/MeasureOne.cl"

// `allCounts` holds a cleared histogram for each pose. `groupCells` is as for measureSamples.
__kernel void measurePoses(SampleSet set, int partialCount, long nodeCount, int groupCells,
                           __local uint* groupCounts, __global const TermConstants* restrict constants,
                           __global const float* restrict fixed, __global const float* restrict moving,
                           __global const uchar* fixedMask, __global const uchar* movingMask,
                           __global const ChainLink* links, __global const float4* linkNodes,
                           __global const float4* restrict poses, __global const uint* listedVoxels,
                           __global long* allCounts, __global PartialSum* partials) {
  __local PartialSum scratch[MaxMeasureGroup];
  __local TermConstants group;
  const int worker = get_local_id(0), workers = get_local_size(0), pose = groupNumber(1);
  COPY_TO_GROUP(&group, constants);
  for (int cell = worker; cell < groupCells; cell += workers) groupCounts[cell] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  const int cells = group.settings.histogram.cells;
  __global long* counts = allCounts + pose * cells;
  PartialSum partial = emptyPartial();
  for (int item = get_global_id(0); item < set.count; item += partialCount * workers) {
    const TermSetup setup = group.setup;
    const TermData data = {
        fixed, moving, fixedMask, movingMask, links, linkNodes, poses + pose * nodeCount, listedVoxels};
    Sample sample = {splat(0.0f), splat(0.0f), 0.0f, 0.0f, 0, 0};
    float4 index = splat(0.0f);
    const bool isDrawn = drawSample(&set, listedVoxels, fixedMask, &setup.fixedMask, DIM, item, &index);
    sample.isValid = isDrawn && measureOne(&setup, &data, 0, index, splat(0.0f), &sample, 0);
    partial.drawn += isDrawn;
    if (sample.isValid) {
      const MetricSettings settings = group.settings;
      partial.valid += 1;
      addSample(&settings, &sample, partial.sums);
      if (cells > 0) addToHistogram(&settings.histogram, &sample, counts, groupCounts, groupCells > 0);
    }
  }

  partial = groupPartial(partial, scratch);
  for (int cell = worker; cell < groupCells; cell += workers) {
    if (groupCounts[cell] != 0) addFixedPoint(counts + cell, groupCounts[cell]);
  }
  if (worker == 0) partials[pose * partialCount + groupNumber(0)] = partial;
}

// Runs as one group for each pose.
__kernel void finishPoses(int firstResult, int resultStride, int partialCount, int tableLength,
                          __global const TermConstants* restrict constants,
                          __global const PartialSum* restrict partials,
                          __global const long* restrict allCounts, __global float* tables,
                          __global TermResult* results) {
  __local MetricSettings groupSettings;
  __local float4 scratch[ScratchLength];
  const int pose = get_group_id(1);
  finishInGroup(firstResult + pose * resultStride, pose, partialCount, constants,
                partials + pose * partialCount, allCounts, tables + pose * tableLength, results, 1,
                &groupSettings, scratch);
}
