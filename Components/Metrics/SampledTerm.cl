// One evaluation of a sampled metric: measure, finish, spread. The metric's header comes first.
// Defines: DIM, BASIS_ORDER, FIXED_ORDER, MOVING_ORDER, BENDS, HAS_LINKS.

#include "Common/Sums.cl"

#define MAX_MEASURE_GROUP 128
#define MAX_FINISH_GROUP 256

DEFINE_GROUP_REDUCTION(groupTally, Tally, mergeTallies)

// What measureSamples() does with its sums. A set of several batches is measured once for the value
// and again, batch by batch, for the gradient.
enum { StartsTally = 0, AddsToTally = 1, KeepsTally = 2 };

WX_INLINE void addToHistogram(const JointHistogram* histogram, const Sample* sample, __global long* counts,
                              __local uint* groupCounts, bool usesGroupCounts) {
  const HistogramEntry entry = histogramEntry(histogram, sample->fixed, sample->moving);
  for (int row = 0; row < histogram->fixed.taps; ++row) {
    const int4 four = entryCounts(&entry, row);
    WX_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int cell = entry.cell + row * histogram->rowLength + i, count = intLane(four, i);
      if (count <= 0) continue;
      if (usesGroupCounts) {
        atomic_add(groupCounts + cell, (uint)count);
      } else {
        addFixedPoint(counts + cell, count);
      }
    }
  }
}

WX_INLINE bool measureOne(const Scene* scene, const SceneData* data, float4 index, Sample* sample,
                          __global Jet* pullOut) {
  LinearNodes linear;
  if (BASIS_ORDER == LinearBasis) linear = linearNodes(scene->parametrisation, data->parameters);
#if BENDS
  Jet pull;
  const Jet shift = HAS_LINKS ? initialJet(scene, data, DIM, index) : zeroJet();
  const bool counts = measureBending(scene, data, &linear, DIM, BASIS_ORDER, index, shift, sample, &pull);
  *pullOut = pull;
  return counts;
#else
  sample->fixed = interpolate(data->fixed, &scene->fixedLayout, DIM, FIXED_ORDER, index).value;
  const float4 shift = HAS_LINKS ? initialShift(scene, data, DIM, index) : splat(0.0f);
  float4 inMoving;
  if (!mapSample(scene, data, &linear, DIM, BASIS_ORDER, index, shift, &sample->at, &inMoving)) return false;
  readMoving(scene, data, DIM, MOVING_ORDER, inMoving, sample);
  return true;
#endif
}

// `groupCells` is the histogram's size if each group first fills one of its own, and otherwise 0.
__kernel void measureSamples(SampleSet set, long first, int count, int tallyMode, int groupCells,
                             __local uint* groupCounts, __global const Scene* restrict scenes,
                             __global const MetricSettings* restrict allSettings,
                             __global const float* restrict fixed, __global const float* restrict moving,
                             __global const uchar* fixedMask, __global const uchar* movingMask,
                             __global const ChainLink* links, __global const float4* linkNodes,
                             __global const float4* restrict parameters, __global const uint* listedVoxels,
                             __global Sample* samples, __global Jet* pulls, __global long* counts,
                             __global Tally* tallies) {
  __local Tally scratch[MAX_MEASURE_GROUP];
  const int item = get_global_id(0), worker = get_local_id(0), workers = get_local_size(0);
  for (int cell = worker; cell < groupCells; cell += workers) groupCounts[cell] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  Tally tally = emptyTally();
  if (item < count) {
    const Scene scene = *scenes;
    const MetricSettings settings = *allSettings;
    const SceneData data = {fixed, moving, fixedMask, movingMask, links, linkNodes, parameters, listedVoxels};
    Sample sample = {splat(0.0f), splat(0.0f), 0.0f, 0.0f, 0, 0};
    float4 index;
    tally.drawn = drawSample(&set, listedVoxels, fixedMask, &scene.fixedMask, DIM, first + item, &index);
    sample.isValid =
        tally.drawn != 0 && measureOne(&scene, &data, index, &sample, BENDS ? pulls + item : pulls);
    samples[item] = sample;
    if (sample.isValid && tallyMode != KeepsTally) {
      tally.valid = 1;
      tally.largestPull = pullBound(BASIS_ORDER, sample.at, magnitudes(sample.slope));
      addSample(&settings, &sample, tally.sums);
      if (settings.histogram.cells > 0)
        addToHistogram(&settings.histogram, &sample, counts, groupCounts, groupCells > 0);
    }
  }

  tally = groupTally(tally, scratch);
  for (int cell = worker; cell < groupCells; cell += workers) {
    if (groupCounts[cell] != 0) addFixedPoint(counts + cell, groupCounts[cell]);
  }
  if (worker == 0 && tallyMode != KeepsTally) {
    __global Tally* slot = tallies + get_group_id(0);
    *slot = tallyMode == AddsToTally ? mergeTallies(*slot, tally) : tally;
  }
}

// Runs as one group.
__kernel void finishTerm(int resultIndex, int tallyCount, __global const Scene* scenes,
                         __global const MetricSettings* allSettings, __global const Tally* tallies,
                         __global long* counts, __global float* table, __global TermResult* results) {
  __local Tally scratch[MAX_FINISH_GROUP];
  __local float4 valueScratch[MAX_FINISH_GROUP];
  const int worker = get_local_id(0), workers = get_local_size(0);
  Tally total = emptyTally();
  for (int i = worker; i < tallyCount; i += workers) total = mergeTallies(total, tallies[i]);
  total = groupTally(total, scratch);

  const MetricSettings settings = *allSettings;
  const Finishing work = {total, counts, table, worker, workers};
  const Finished finished = finish(&settings, &work);
  const float value = groupSum(splat(finished.valueShare), valueScratch).x;
  if (worker != 0) return;
  // The gradient is summed in fixed point, with a unit that keeps any sum below 2^61.
  const float largestSum = finished.largestWeight * total.largestPull * (float)total.valid;
  const float unit = ldexp(1.0f, ilogb(clamped(largestSum, 1e-18f, 1e38f)) - 60);
  results[resultIndex] = termResult(&total, scenes->requiredShare, isfinite(largestSum) ? value : NAN, unit);
}

WX_INLINE float4 scaledComponent(float4 vector, int component, float scale) {
  return (component < 0 ? vector : splat(lane(vector, component))) * scale;
}

// A sample's weighted pull in fixed-point units: one component in every lane, or all for -1.
WX_INLINE Jet pullOf(const Sample* sample, __global const Jet* pulls, int item, int component, float scale) {
  Jet pull = zeroJet();
#if BENDS
  WX_UNROLL
  for (int a = 0; a < 3; ++a) pull.first[a] = scaledComponent(pulls[item].first[a], component, scale);
  WX_UNROLL
  for (int pair = 0; pair < 6; ++pair)
    pull.second[pair] = scaledComponent(pulls[item].second[pair], component, scale);
#else
  pull.value = scaledComponent(sample->slope, component, scale);
#endif
  return pull;
}

#define SPREAD_ARGUMENTS                                                                               \
  int resultIndex, int count, __global const Scene *restrict scenes,                                   \
      __global const MetricSettings *restrict allSettings, __global const float4 *parameters,          \
      __global const Sample *restrict samples, __global const Jet *pulls, __global const float *table, \
      __global const TermResult *results, __global long *gradient, long firstNode, long nodeCount,     \
      int copies

#if BASIS_ORDER == 0

WX_INLINE LinearNodes addNodes(LinearNodes a, LinearNodes b) {
  WX_UNROLL
  for (int node = 0; node < LinearNodeCount; ++node) a.nodes[node] += b.nodes[node];
  return a;
}

DEFINE_GROUP_REDUCTION(groupNodes, LinearNodes, addNodes)

// A work-item per sample.
__kernel void spreadSamples(SPREAD_ARGUMENTS) {
  __local LinearNodes scratch[MAX_MEASURE_GROUP];
  const int item = get_global_id(0);
  LinearNodes sum = {{splat(0.0f), splat(0.0f), splat(0.0f), splat(0.0f)}};
  if (item < count && samples[item].isValid) {
    const Sample sample = samples[item];
    const MetricSettings settings = *allSettings;
    const float scale = sampleWeight(&settings, table, &sample) / results[resultIndex].gradientUnit;
    const Jet pull = pullOf(&sample, pulls, item, -1, scale);
    addLinearPull(&sum, DIM, &pull, sample.at);
  }
  sum = groupNodes(sum, scratch);
  if (get_local_id(0) != 0) return;
  toParameterGradient(scenes->parametrisation, parameters, &sum);
  WX_UNROLL
  for (int i = 0; i < 4 * LinearNodeCount; ++i) {
    if (i % 4 < 3)
      addFixedPoint(gradient + 4 * firstNode + i, convert_long_rte(lane(sum.nodes[i / 4], i % 4)));
  }
}

#else

// Sixteen work-items per sample, one for each x tap and component, so that their atomic additions
// fall on neighbouring addresses. Samples take turns among copies of the gradient to collide less.
__kernel void spreadSamples(SPREAD_ARGUMENTS) {
  const int item = get_global_id(0) / 16, tap = get_global_id(0) / 4 % 4, component = get_global_id(0) % 4;
  if (item >= count || tap > BASIS_ORDER || component >= DIM) return;
  const Sample sample = samples[item];
  const NodeGrid grid = scenes->grid;
  if (!sample.isValid || !isInside(&grid.valid, DIM, sample.at)) return;

  const MetricSettings settings = *allSettings;
  const float scale = sampleWeight(&settings, table, &sample) / results[resultIndex].gradientUnit;
  const Jet pull = pullOf(&sample, pulls, item, component, scale);
  const Stencil stencil = stencilAt(BASIS_ORDER, sample.at);
  float alongX[3];
  WX_UNROLL
  for (int d = 0; d < 3; ++d) alongX[d] = lane(weightsAlong(stencil.weights[d], 0, BASIS_ORDER + 1), tap);

  const long corner =
      firstNode + item % copies * nodeCount + offsetOf(&grid.layout, DIM, stencil.first) + tap;
  WX_UNROLL
  for (int k = 0; k < slicesInReach(DIM, BASIS_ORDER); ++k) {
    WX_UNROLL
    for (int j = 0; j <= BASIS_ORDER; ++j) {
      float4 along[3];
      rowPull(&stencil, DIM, BENDS, &pull, j, k, along);
      const long node = corner + (long)k * grid.layout.sliceStride + (long)j * grid.layout.rowStride;
      addFixedPoint(gradient + 4 * node + component,
                    (long)nodePull(along, BENDS, alongX[0], alongX[1], alongX[2]).x);
    }
  }
}

#endif
