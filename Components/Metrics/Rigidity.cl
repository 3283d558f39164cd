// One evaluation of the rigidity penalty: measure, gather, finish. Defines: DIM.
// The first two run in equally many groups, which leave a sum each.

#include "Common/Compute/GridItems.cl"
#include "Common/Compute/Sums.cl"
#include "Components/Metrics/RigidityMath.h"

DEFINE_GROUP_REDUCTION(groupRigiditySums, RigiditySums, addRigiditySums)

#define NO_SUMS ((RigiditySums){splat(0.0f), splat(0.0f)})

// Keeps a node's gradient below 2^61. A corner of the grid counts a force up to eight times.
WX_INLINE float gradientUnit(const RigiditySettings* settings, const RigiditySums* total) {
  const float largest =
      8.0f * largestLane(magnitudes(gradientFactors(settings, total))) * largestLane(total->forceSizes);
  return fixedPointUnit(largest);
}

__kernel void measureRigidity(RigiditySettings settings, int nodeCount, __global const float4* restrict nodes,
                              __global const float* restrict fixedRigidity,
                              __global const float* restrict movingRigidity, __global float4* restrict forces,
                              __global RigiditySums* sums) {
  __local RigiditySums scratch[MaxGroup];
  const RigidityData data = {nodes, fixedRigidity, movingRigidity, forces};
  RigiditySums own = NO_SUMS;
  for (int node = get_global_id(0); node < nodeCount; node += get_global_size(0))
    own = addRigiditySums(own, measureRun(&settings, &data, DIM, nodeAt(settings.grid.layout.size, node), 1));
  own = groupRigiditySums(own, scratch);
  if (get_local_id(0) == 0) sums[get_group_id(0)] = own;
}

__kernel void gatherRigidity(RigiditySettings settings, int nodeCount, __global const float4* restrict forces,
                             __global const RigiditySums* sums, __global GradientSum* restrict gradient,
                             long firstNode, __global float4* squares) {
  __local RigiditySums scratch[MaxGroup];
  __local float4 squareScratch[MaxGroup];
  const RigiditySums total = groupRigiditySumsOfAll(sums, get_num_groups(0), NO_SUMS, scratch);
  const float4 factors = gradientFactors(&settings, &total);
  const float unit = gradientUnit(&settings, &total);
  float4 own = splat(0.0f);
  for (int node = get_global_id(0); node < nodeCount; node += get_global_size(0)) {
    own += gatherRun(&settings, forces, DIM, nodeAt(settings.grid.layout.size, node), 1, factors, unit,
                     gradient + firstNode);
  }
  own = groupSum(own, squareScratch);
  if (get_local_id(0) == 0) squares[get_group_id(0)] = own;
}

// Runs as one group of the same size, and so finds the same unit.
__kernel void finishRigidity(int resultIndex, RigiditySettings settings, int groups,
                             __global const RigiditySums* sums, __global const float4* squares,
                             __global TermResult* results) {
  __local RigiditySums scratch[MaxGroup];
  __local float4 squareScratch[MaxGroup];
  const RigiditySums total = groupRigiditySumsOfAll(sums, groups, NO_SUMS, scratch);
  const float4 own = groupSumOfAll(squares, groups, splat(0.0f), squareScratch);
  if (get_local_id(0) == 0)
    results[resultIndex] = rigidityResult(&settings, &total, own, gradientUnit(&settings, &total));
}
