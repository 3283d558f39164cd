// From the graphs' edges to the metric's value and each sample's force.

#include "Common/Compute/Sums.cl"
#include "Components/Metrics/Graph/InformationMath.h"

DEFINE_GROUP_REDUCTION(groupWeight, WeightSum, mergeWeights)
DEFINE_GROUP_REDUCTION(groupLargest, float, greater)

// A vertex is pulled by itself, and by each other one in two graphs at most.
WX_INLINE float unitOfPulls(WeightSum total) {
  return fixedPointUnit(2.0f * total.largestPull * (float)total.valid);
}

__kernel void weighVertices(GraphShape shape, __global const Vertex* restrict vertices,
                            __global const ulong* restrict edges, __global const float4* restrict slopes,
                            __global float4* restrict pulls, __global WeightSum* restrict weights,
                            __global long4* restrict pullSums) {
  const int vertex = get_global_id(0);
  if (vertex >= shape.count) return;
  weights[vertex] = weighVertex(&shape, vertices, edges, slopes, vertex, pulls);
  pullSums[vertex] = emptySum();
}

// Runs as one group.
__kernel void totalWeights(GraphShape shape, __global const WeightSum* restrict weights,
                           __global WeightSum* restrict total) {
  __local WeightSum scratch[MaxWideGroup];
  const WeightSum all = groupWeightOfAll(weights, shape.count, noWeight(), scratch);
  if (get_local_id(0) == 0) *total = all;
}

// A work-item takes one pull.
__kernel void sumPulls(GraphShape shape, __global const ulong* restrict edges,
                       __global const float4* restrict pulls, __global const WeightSum* restrict weights,
                       __global const WeightSum* restrict total, __global long* pullSums) {
  const long item = get_global_id(0);
  const int vertex = item / pullCount(&shape);
  if (vertex >= shape.count) return;
  const float weight = weightWithin(weights[vertex], *total);
  if (weight == 0.0f) return;
  const float4 pull = pulls[item] * weight / unitOfPulls(*total);
  __global long* sum = pullSums + 4 * pulledBy(&shape, edges, vertex, item % pullCount(&shape));
  WX_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    if (lane(pull, axis) != 0.0f) addFixedPoint(sum + axis, convert_long_sat_rte(lane(pull, axis)));
  }
}

// Leaves a partial sum for each group.
__kernel void finishVertices(GraphShape shape, int basisOrder, __global const Vertex* restrict vertices,
                             __global const WeightSum* restrict total,
                             __global const long4* restrict pullSums, __global Sample* restrict samples,
                             __global PartialSum* restrict partials) {
  __local float scratch[MaxGroup];
  const WeightSum all = *total;
  float largest = 0.0f;
  for (int vertex = get_global_id(0); vertex < shape.count; vertex += get_global_size(0)) {
    const Sample sample =
        sampleOfVertex(&shape, all, vertices[vertex], valueOfSum(pullSums[vertex]) * unitOfPulls(all));
    samples[vertex] = sample;
    largest = greater(largest, forceBound(basisOrder, sample.at, magnitudes(sample.derivative)));
  }
  largest = groupLargest(largest, scratch);
  if (get_local_id(0) != 0) return;
  PartialSum partial = emptyPartial();
  if (get_group_id(0) == 0) partial = partialOfGraphs(&shape, all);
  partial.largestForce = largest;
  partials[get_group_id(0)] = partial;
}
