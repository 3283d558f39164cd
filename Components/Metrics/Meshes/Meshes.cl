// Defines: DIM, BASIS_ORDER.

#include "Common/Compute/Sums.cl"
#include "Components/Metrics/Meshes/MeshMath.h"

DEFINE_GROUP_REDUCTION(groupPartial, PartialSum, mergePartials)

__kernel void moveVertices(int count, __global const TermSetup* restrict geometry,
                           __global const float4* restrict parameters,
                           __global const MeshVertex* restrict starts,
                           __global MeshVertex* restrict vertices) {
  const int number = get_global_id(0);
  if (number >= count) return;
  const TermSetup setup = *geometry;
  const TermData data = {0, 0, 0, 0, 0, 0, parameters, 0};
  LinearNodes linear;
  if (BASIS_ORDER == LinearBasis) linear = linearNodes(setup.parametrisation, parameters);
  vertices[number] = movedVertex(&setup, &data, &linear, DIM, BASIS_ORDER, starts[number]);
}

// The whole group calls this.
WX_INLINE float4 centroidInGroup(__global const MeshVertex* vertices, int first, int end,
                                 __local float4* scratch) {
  float4 sum = splat(0.0f);
  for (int i = first + get_local_id(0); i < end; i += get_local_size(0)) sum += vertices[i].position;
  return groupSum(sum, scratch) / (float)(end - first);
}

// A group for each mesh.
__kernel void findCentroids(__global const int* meshStarts, __global const MeshVertex* vertices,
                            __global float4* centroids) {
  __local float4 scratch[MaxGroup];
  const int mesh = get_group_id(0);
  const float4 centroid = centroidInGroup(vertices, meshStarts[mesh], meshStarts[mesh + 1], scratch);
  if (get_local_id(0) == 0) centroids[mesh] = centroid;
}

// Leaves a partial sum for each group.
__kernel void measureVolumes(int count, __global const MeshVertex* vertices, __global const Fan* fans,
                             __global const OtherCorners* cells, __global const float4* centroids,
                             __global Sample* samples, __global PartialSum* partials) {
  __local PartialSum scratch[MaxGroup];
  PartialSum partial = emptyPartial();
  for (int i = get_global_id(0); i < count; i += get_global_size(0))
    pushByVolume(vertices, fans[i], cells, centroids[fans[i].mesh], DIM, BASIS_ORDER, i, samples, &partial);
  partial = groupPartial(partial, scratch);
  if (get_local_id(0) == 0) partials[get_group_id(0)] = partial;
}

// Runs as one group.
__kernel void describeShape(ShapeSettings shape, __global const MeshVertex* vertices,
                            __global const float4* mean, __global float4* spread,
                            __global float4* differences) {
  __local float4 scratch[MaxGroup];
  const float4 centroid = centroidInGroup(vertices, 0, shape.vertices, scratch);
  float4 squares = splat(0.0f);
  for (int i = get_local_id(0); i < shape.vertices; i += get_local_size(0))
    squares += (vertices[i].position - centroid) * (vertices[i].position - centroid);
  const float4 own = spreadOf(&shape, centroid, sumOfLanes(groupSum(squares, scratch), 3));
  if (get_local_id(0) == 0) *spread = own;
  for (int row = get_local_id(0); row < shape.rows; row += get_local_size(0))
    differences[row] = differenceOfRow(&shape, vertices, mean, own, row);
}

// A group for each mode.
__kernel void projectShape(int rows, __global const float4* differences, __global const float4* modes,
                           __global float* amplitudes) {
  __local float4 scratch[MaxGroup];
  const long mode = get_group_id(0);
  float4 sum = splat(0.0f);
  for (int row = get_local_id(0); row < rows; row += get_local_size(0))
    sum += modes[mode * rows + row] * differences[row];
  sum = groupSum(sum, scratch);
  if (get_local_id(0) == 0) amplitudes[mode] = sumOfLanes(sum, 3);
}

__kernel void pullShape(ShapeSettings shape, __global const float4* differences, __global const float4* modes,
                        __global const float* amplitudes, __global const float* weights,
                        __global float4* pulls) {
  const int row = get_global_id(0);
  if (row < shape.rows) pulls[row] = pullOfRow(&shape, differences, modes, amplitudes, weights, row);
}

// Runs as one group.
__kernel void finishShape(ShapeSettings shape, __global const MeshVertex* vertices,
                          __global const float4* spread, __global const float4* pulls,
                          __global Sample* samples, __global PartialSum* partials) {
  __local PartialSum scratch[MaxGroup];
  PartialSum partial = emptyPartial();
  for (int i = get_local_id(0); i < shape.vertices; i += get_local_size(0)) {
    partial.sums[0] += pulls[i];
    partial.sums[1] += pulls[i] * normalisedBy(*spread, vertices[i].position);
  }
  partial = groupPartial(partial, scratch);
  const ShapeOutcome outcome =
      outcomeOfShape(&shape, pulls, *spread, partial.sums[0], sumOfLanes(partial.sums[1], 3));
  partial = emptyPartial();
  for (int i = get_local_id(0); i < shape.vertices; i += get_local_size(0))
    pushByShape(&outcome, vertices[i], pulls[i], BASIS_ORDER, samples + i, &partial);
  partial = groupPartial(partial, scratch);
  partial.sums[0] = splat(outcome.value);
  if (get_local_id(0) == 0) *partials = partial;
}
