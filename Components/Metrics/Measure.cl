#include "Components/Metrics/MeasureOne.cl"

// `groupCells` is the histogram's size if each group first fills one of its own, and otherwise 0.
// `bothCounts` holds two histograms. Evaluations take turns, and each clears the next one's.
__kernel void measureSamples(SampleSet givenSet, long first, int count, int summing, int turn, int groupCells,
                             __local uint* groupCounts, __global const TermConstants* restrict constants,
                             __global const float* restrict fixed, __global const float* restrict moving,
                             __global const uchar* fixedMask, __global const uchar* movingMask,
                             __global const ChainLink* links, __global const float4* linkNodes,
                             __global const float4* restrict parameters, __global const uint* listedVoxels,
                             __global const float* movingVoxels, __global const PointPair* pointPairs,
                             __global Sample* samples, __global Jet* forces, __global long* bothCounts,
                             __global PartialSum* partials, JOINT_ARGUMENTS) {
  __local PartialSum scratch[MaxMeasureGroup];
  __local TermConstants group;
  TAKE_OWN_ARGUMENTS(measureSamples);
  const int worker = get_local_id(0), workers = get_local_size(0);
  COPY_TO_GROUP(&group, constants);
  for (int cell = worker; cell < groupCells; cell += workers) groupCounts[cell] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  const int cells = group.settings.histogram.cells;
  __global long* counts = bothCounts + turn * cells;
  for (int cell = get_global_id(0); summing == StartsSum && cell < cells; cell += groups * workers)
    bothCounts[(1 - turn) * cells + cell] = 0;

  PartialSum partial = emptyPartial();
  for (int item = get_global_id(0); item < count; item += groups * workers) {
    const TermSetup setup = group.setup;
    const TermData data = {fixed, moving, fixedMask, movingMask, links, linkNodes, parameters, listedVoxels};
    Sample sample = {splat(0.0f), splat(0.0f), 0.0f, 0.0f, 0, 0};
    PointPair pair = {splat(0.0f), splat(0.0f)};
    const bool isPaired = DISTANCES && pointPairs;
    if (isPaired) pair = pointPairs[first + item];
    const bool isDrawn = isPaired || drawSample(&set, listedVoxels, fixedMask, &setup.fixedMask, DIM,
                                                first + item, &pair.index);
    sample.isValid = isDrawn && measureOne(&setup, &data, movingVoxels, pair.index, pair.displacement,
                                           &sample, HAS_JETS ? forces + item : forces);
    samples[item] = sample;
    partial.drawn += isDrawn;
    if (sample.isValid && summing != KeepsSum) {
      const MetricSettings settings = group.settings;
      partial.valid += 1;
      partial.largestForce =
          greater(partial.largestForce, forceBound(BASIS_ORDER, sample.at, magnitudes(sample.derivative)));
      addSample(&settings, &sample, partial.sums);
      if (cells > 0) addToHistogram(&settings.histogram, &sample, counts, groupCounts, groupCells > 0);
    }
  }

  partial = groupPartial(partial, scratch);
  for (int cell = worker; cell < groupCells; cell += workers) {
    if (groupCounts[cell] != 0) addFixedPoint(counts + cell, groupCounts[cell]);
  }
  if (worker == 0 && summing != KeepsSum) {
    __global PartialSum* slot = partials + get_group_id(0);
    *slot = summing == AddsToSum ? mergePartials(*slot, partial) : partial;
  }
}
