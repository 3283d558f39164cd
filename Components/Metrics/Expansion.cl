// The launches before and after a metric whose nodes are not the parameters. A work-item takes a node.

#include "Components/Metrics/ExpansionMath.h"

// Also clears the sums of the last evaluation.
__kernel void expandParameters(Expansion plan, __global const float4* parameters, __global const float4* rest,
                               __global const float* response, __global float4* nodes,
                               __global GradientSum* sums) {
  const int node = get_global_id(0);
  if (node >= plan.nodes) return;
  const ExpansionData data = {parameters, rest, response};
  nodes[plan.firstNode + node] = expandedNode(&plan, &data, node);
  sums[node] = emptySum();
}

__kernel void contractGradient(Expansion plan, __global const float4* parameters, __global const float4* rest,
                               __global const float* response, __global const GradientSum* sums,
                               __global GradientSum* gradient, long firstNode, __global TermResult* results,
                               int resultIndex) {
  const int node = get_global_id(0);
  if (node >= plan.parameterNodes) return;
  const ExpansionData data = {parameters, rest, response};
  gradient[firstNode + node] += sumOfValue(contractedNode(&plan, &data, sums, node));
  if (node == 0) results[resultIndex].gradientUnit *= plan.unitFactor;
}
