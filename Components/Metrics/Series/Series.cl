// One evaluation of a metric on a series, for all frames together. The header of its formulas comes first.
// Defines: DIM, BASIS_ORDER, FIXED_ORDER, MOVING_ORDER, HAS_LINKS, KIND.

#include "Common/Compute/LaunchParts.cl"
#include "Common/Compute/Sums.cl"
#include "Components/Metrics/LaunchMath.h"
#include "Components/Metrics/Series/SummaryMath.h"

DEFINE_GROUP_REDUCTION(groupPartial, PartialSum, mergePartials)

#define SERIES_ARGUMENTS                                                                                  \
  __global const SeriesSetup *restrict setups, __global const FrameSetup *restrict frames,                \
      __global const float *restrict fixed, __global const float *restrict moving,                        \
      __global const uchar *fixedMask, __global const uchar *movingMask, __global const ChainLink *links, \
      __global const float4 *linkNodes, __global const float4 *restrict nodes,                            \
      __global const uint *listedVoxels
#define SERIES_DATA \
  { frames, fixed, moving, fixedMask, movingMask, links, linkNodes, nodes, listedVoxels }

// A work-item per column.
__kernel void drawSamples(PairBatch batch, __global float4* memory, SampleSet set, SERIES_ARGUMENTS) {
  if (get_global_id(0) >= batch.width) return;
  const SeriesSetup setup = *setups;
  const SeriesData data = SERIES_DATA;
  const Pairs pairs = pairsIn(memory, &batch);
  drawPairs(&set, &batch, &setup, &data, DIM, &pairs, get_global_id(0));
}

WX_INLINE bool measurePair(const SeriesSetup* setup, const SeriesData* data, const Pairs* pairs, int pair) {
  const int number = pairs->frames[pair];
  const float4 index = pairs->at[pair];
  if (KIND == ComparesValues) {
    __global const float* fixed = data->fixed + number * setup->fixedFrameVoxels;
    pairs->extra[pair] = interpolate(fixed, &setup->fixedLayout, DIM, FIXED_ORDER, index).value;
  }
  const float4 shift = HAS_LINKS ? frameShift(setup, data, DIM, number, index) : splat(0.0f);
  const FrameSetup frame = data->frames[number];
  if (!mapPair(setup, data, &frame, DIM, BASIS_ORDER, shift, pairs, pair)) return false;
  if (KIND == MeasuresDisplacement) return true;
  const long start = movingStartOf(setup, data, DIM, pairs, pair);
  if (start < 0) return false;
  keepReading(
      setup, DIM,
      interpolate(data->moving + start, &setup->movingLayout, DIM, MOVING_ORDER, pairs->derivatives[pair]),
      pairs, pair);
  return true;
}

// A work-item per pair.
__kernel void measurePairs(PairBatch batch, __global float4* memory, SERIES_ARGUMENTS) {
  const Pairs pairs = pairsIn(memory, &batch);
  const int pair = get_global_id(0);
  if (pair >= pairs.slots * pairs.width || pairs.frames[pair] < 0) return;
  const SeriesSetup setup = *setups;
  const SeriesData data = SERIES_DATA;
  if (!measurePair(&setup, &data, &pairs, pair)) pairs.frames[pair] = PairIsInvalid;
}

WX_INLINE void countSample(const JointHistogram* histogram, const Sample* sample, __global long* counts) {
  const HistogramEntry entry = histogramEntry(histogram, sample->fixed, sample->moving);
  for (int row = 0; row < histogram->fixed.taps; ++row) {
    const int4 four = entryCounts(&entry, row);
    for (int i = 0; i < 4; ++i) {
      if (intLane(four, i) > 0)
        addFixedPoint(counts + entry.cell + row * histogram->rowLength + i, intLane(four, i));
    }
  }
}

// A work-item per column.
__kernel void summariseSamples(PairBatch batch, __global float4* memory, int summing,
                               __global const MetricSettings* allSettings, __global long* counts,
                               __global PartialSum* partials) {
  __local PartialSum scratch[MaxGroup];
  const Pairs pairs = pairsIn(memory, &batch);
  PartialSum partial = emptyPartial();
  if (get_global_id(0) < batch.width) {
    const Sample sample = summariseSample(KIND, BASIS_ORDER, &pairs, get_global_id(0), &partial);
    const MetricSettings settings = *allSettings;
    if (sample.isValid && summing != KeepsSum) {
      addSample(&settings, &sample, partial.sums);
      if (KIND == ComparesValues && settings.histogram.cells > 0)
        countSample(&settings.histogram, &sample, counts);
    }
  }
  partial = groupPartial(partial, scratch);
  if (get_local_id(0) != 0 || summing == KeepsSum) return;
  __global PartialSum* slot = partials + get_group_id(0);
  *slot = summing == AddsToSum ? mergePartials(*slot, partial) : partial;
}

// The next three kernels are for eigenvalues. A work-item takes four columns at a time.

// A group per frame. It leaves the valid samples' deviations from their mean in place of the weights.
__kernel void centreValues(PairBatch batch, __global float4* memory, __global float* moments) {
  __local float4 scratch[MaxGroup];
  const Pairs pairs = pairsIn(memory, &batch);
  const int slot = get_group_id(0), fours = pairs.width / 4;
  __global const float4* values = (__global const float4*)pairs.values + slot * fours;
  __global const float4* valid = (__global const float4*)pairs.extra;
  float4 sum = splat(0.0f), count = splat(0.0f);
  for (int i = get_local_id(0); i < fours; i += get_local_size(0)) {
    sum += values[i];
    count += valid[i];
  }
  const float4 sums = groupSum(makeFloat4(sumOfLanes(sum, 4), sumOfLanes(count, 4), 0.0f, 0.0f), scratch);
  const float mean = sums.x / greater(sums.y, 1.0f);
  for (int i = get_local_id(0); i < fours; i += get_local_size(0))
    ((__global float4*)pairs.weights)[slot * fours + i] = (values[i] - mean) * valid[i];
  if (get_local_id(0) != 0) return;
  moments[pairs.slots * pairs.slots + slot] = mean;
  if (slot == 0) moments[pairs.slots * (pairs.slots + 1)] = sums.y;
}

// A group for each tile of the frames' products. Rows beyond the last repeat it, and are not stored.
__kernel void sumProducts(PairBatch batch, __global float4* memory, __global float* moments) {
  __local float4 scratch[MaxGroup];
  const Pairs pairs = pairsIn(memory, &batch);
  const int tiles = (pairs.slots + ProductTile - 1) / ProductTile, fours = pairs.width / 4;
  const int a = groupNumber(0) / tiles * ProductTile, b = groupNumber(0) % tiles * ProductTile;
  __global const float4* deviations = (__global const float4*)pairs.weights;
  float4 sums[ProductTile][ProductTile] = {{splat(0.0f)}};
  // The groups below the diagonal have no columns.
  for (int column = a <= b ? get_local_id(0) : fours; column < fours; column += get_local_size(0)) {
    float4 others[ProductTile];
    WX_UNROLL
    for (int j = 0; j < ProductTile; ++j)
      others[j] = deviations[min(b + j, pairs.slots - 1) * fours + column];
    WX_UNROLL
    for (int i = 0; i < ProductTile; ++i) {
      const float4 own = deviations[min(a + i, pairs.slots - 1) * fours + column];
      WX_UNROLL
      for (int j = 0; j < ProductTile; ++j) sums[i][j] += own * others[j];
    }
  }
  WX_UNROLL
  for (int i = 0; i < ProductTile; ++i) {
    const float4 row = groupSum(makeFloat4(sumOfLanes(sums[i][0], 4), sumOfLanes(sums[i][1], 4),
                                           sumOfLanes(sums[i][2], 4), sumOfLanes(sums[i][3], 4)),
                                scratch);
    WX_UNROLL
    for (int j = 0; j < ProductTile; ++j) {
      if (get_local_id(0) == 0 && max(a + i, b + j) < pairs.slots)
        moments[(a + i) * pairs.slots + b + j] = lane(row, j);
    }
  }
}

// A work-item per four columns of a strip of frames. `mixing` is that of CostOfFrames.
__kernel void mixPairs(PairBatch batch, __global float4* memory, __global const float* restrict mixing) {
  const Pairs pairs = pairsIn(memory, &batch);
  const int fours = pairs.width / 4, column = get_global_id(0) % fours;
  const int first = get_global_id(0) / fours * MixedStrip;
  if (first >= pairs.slots) return;
  __global const float* means = mixing + pairs.slots * pairs.slots;
  float4 sums[MixedStrip] = {splat(0.0f)};
  for (int other = 0; other < pairs.slots; ++other) {
    const float4 deviations = ((__global const float4*)pairs.values)[other * fours + column] - means[other];
    WX_UNROLL
    for (int i = 0; i < MixedStrip; ++i)
      sums[i] += deviations * mixing[min(first + i, pairs.slots - 1) * pairs.slots + other];
  }
  WX_UNROLL
  for (int i = 0; i < MixedStrip; ++i) {
    if (first + i < pairs.slots) ((__global float4*)pairs.weights)[(first + i) * fours + column] = sums[i];
  }
}

// Runs as one group. `mostMixed` bounds the sum of a sample's weights, where the partial sum has not seen
// them.
__kernel void finishSeries(int resultIndex, int partialCount, float hostValue, float mostMixed,
                           float requiredShare, __global const MetricSettings* allSettings,
                           __global const PartialSum* partials, __global long* counts, __global float* table,
                           __global TermResult* results) {
  __local PartialSum scratch[MaxGroup];
  __local float4 valueScratch[MaxGroup];
  const int worker = get_local_id(0), workers = get_local_size(0);
  const PartialSum total = groupPartialOfAll(partials, partialCount, emptyPartial(), scratch);

  const MetricSettings settings = *allSettings;
  const Finishing work = {total, counts, table, worker, workers};
  const Finished finished = finish(&settings, &work);
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (int cell = worker; cell < settings.histogram.cells; cell += workers) counts[cell] = 0;
  const float value = hostValue + groupSum(splat(finished.valueShare), valueScratch).x;
  if (worker != 0) return;
  const float largestSum = finished.largestWeight * mostMixed * total.largestForce * (float)total.valid;
  const float unit = fixedPointUnit(largestSum);
  results[resultIndex] = termResult(&total, requiredShare, isfinite(largestSum) ? value : NAN, unit);
}

// Sixteen work-items per pair, one for each x tap or linear node and each component, so that their atomic
// additions fall on neighbouring addresses. It does without lane() at a varying index, which oclgrind gets
// wrong.
__kernel void scatterPairs(PairBatch batch, __global float4* memory, int resultIndex,
                           __global const SeriesSetup* restrict setups,
                           __global const FrameSetup* restrict frames,
                           __global const MetricSettings* restrict allSettings, __global const float* table,
                           __global const TermResult* results, __global long* gradient, long firstNode) {
  const Pairs pairs = pairsIn(memory, &batch);
  const int pair = get_global_id(0) / ItemsPerSample, tap = get_global_id(0) / 4 % 4,
            component = get_global_id(0) % 4;
  const int components = KIND == MeasuresDisplacement ? DIM + 1 : DIM;
  if (pair >= pairs.slots * pairs.width || component >= components || pairs.frames[pair] < 0) return;
  const MetricSettings settings = *allSettings;
  const Sample sample = {splat(0.0f),        splat(0.0f), KIND == ComparesValues ? pairs.extra[pair] : 0.0f,
                         pairs.values[pair], 1,           0};
  const float derivative = ((__global const float*)(pairs.derivatives + pair))[component];
  const float force = sampleWeight(&settings, table, &sample) * pairs.weights[pair] * derivative /
                      results[resultIndex].gradientUnit;
  __global const LayerTaps* taps = &frames[pairs.frames[pair]].taps;
  gradient += 4 * (firstNode + tap) + component;
#if BASIS_ORDER == 0
  if (tap >= DIM && tap != TranslationNode) return;
  addFixedPoint(
      gradient + 4 * LinearNodeCount * taps->layers.x,
      convert_long_rte(tap == TranslationNode ? force
                                              : force * ((__global const float*)(pairs.at + pair))[tap]));
#else
  const NodeGrid grid = setups->grid;
  const float4 at = pairs.at[pair];
  if (tap > BASIS_ORDER || !isInside(&grid.valid, DIM, at)) return;
  const Stencil stencil = stencilAt(BASIS_ORDER, at);
  const float alongX =
      force * sumOfLanes(makeInt4(0, 1, 2, 3) == tap ? weightsAlong(stencil.weights[0], 0, BASIS_ORDER + 1)
                                                     : splat(0.0f),
                         4);
  for (int layer = 0; layer < taps->count; ++layer) {
    const long corner = ((__global const int*)&taps->layers)[layer] * setups->nodesPerLayer +
                        offsetOf(&grid.layout, DIM, stencil.first);
    WX_UNROLL
    for (int k = 0; k < slicesInReach(DIM, BASIS_ORDER); ++k) {
      WX_UNROLL
      for (int j = 0; j <= BASIS_ORDER; ++j) {
        const float weight = ((__global const float*)&taps->weights)[layer] *
                             stencilWeight(&stencil, DIM, 2, 0, k) * stencilWeight(&stencil, DIM, 1, 0, j);
        addFixedPoint(
            gradient + 4 * (corner + (long)k * grid.layout.sliceStride + (long)j * grid.layout.rowStride),
            (long)(alongX * weight));
      }
    }
  }
#endif
}

#if BASIS_ORDER == 0

// A work-item per layer of a linear stack.
__kernel void expandLayers(int layers, int parametrisation, __global const float4* parameters,
                           __global LinearNodes* nodes) {
  const int layer = get_global_id(0);
  if (layer < layers) nodes[layer] = formNodes(parametrisation, parameters + layer * LinearNodeCount);
}

// The same.
__kernel void contractLayers(int layers, int parametrisation, __global const float4* parameters,
                             __global long4* gradient, long firstNode) {
  const int layer = get_global_id(0);
  if (layer >= layers) return;
  gradient += firstNode + layer * LinearNodeCount;
  LinearNodes sums;
  for (int node = 0; node < LinearNodeCount; ++node) sums.nodes[node] = convert_float4(gradient[node]);
  toFormGradient(parametrisation, parameters + layer * LinearNodeCount, &sums);
  for (int node = 0; node < LinearNodeCount; ++node) gradient[node] = convert_long4_sat_rte(sums.nodes[node]);
}

#endif

// A work-item per component of a layer's nodes.
__kernel void subtractAverage(int layers, long nodesPerLayer, __global long* gradient, long firstNode) {
  const long stride = 4 * nodesPerLayer;
  if (get_global_id(0) >= stride) return;
  gradient += 4 * firstNode + get_global_id(0);
  long sum = 0;
  for (int layer = 0; layer < layers; ++layer) sum += gradient[layer * stride];
  const long mean = sum / layers;
  for (int layer = 0; mean != 0 && layer < layers; ++layer) gradient[layer * stride] -= mean;
}
