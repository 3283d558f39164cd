// Defines: DIM.

#include "Common/Compute/GridItems.cl"
#include "Common/Compute/Sums.cl"
#include "Components/Metrics/DiffusionMath.h"

__kernel void measureDiffusion(DiffusionSettings settings, __global const float4* restrict nodes,
                               __global const float4* restrict rest, __global GradientSum* restrict gradient,
                               long firstNode, __global float4* sums) {
  __local float4 scratch[MaxGroup];
  float4 own = splat(0.0f);
  for (int node = get_global_id(0); node < settings.nodeCount; node += get_global_size(0))
    own += diffuseNode(&settings, nodes, rest, DIM, nodeAt(settings.layout.size, node), gradient + firstNode);
  own = groupSum(own, scratch);
  if (get_local_id(0) == 0) sums[get_group_id(0)] = own;
}

// Runs as one group.
__kernel void finishDiffusion(int resultIndex, DiffusionSettings settings, int groups,
                              __global const float4* sums, __global TermResult* results) {
  __local float4 scratch[MaxGroup];
  const float4 total = groupSumOfAll(sums, groups, splat(0.0f), scratch);
  if (get_local_id(0) == 0) results[resultIndex] = diffusionResult(&settings, total);
}
