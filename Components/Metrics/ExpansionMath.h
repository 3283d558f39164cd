#pragma once

// From the parameters that an optimizer steps to the nodes that a metric reads, and back for a gradient.

#include "Components/Metrics/TermMath.h"
#include "Components/Transforms/FormMath.h"

WX_BEGIN_MATH

enum {
  ExpandsForm,     // to the nodes of a linear transform
  ExpandsTargets,  // the moves of a spline's targets, to the amplitudes of ModeMath.h
  ExpandsWeights,  // the changes of the weights of chains, likewise
  ExpandsShares    // the same, and divides the weights by their sum
};

typedef struct {
  int kind, parametrisation;
  int parameterNodes, nodes;
  int firstNode;  // in the buffer that the metric reads
  // The response has this many rows for each node and columns for each target: 1 if all axes respond alike.
  int block;
  float unitFactor;  // on the unit of the gradient
  int padding;
} Expansion;

// `rest` holds the nodes for parameters of zero.
typedef struct {
  WX_GLOBAL const float4* parameters;
  WX_GLOBAL const float4* rest;
  WX_GLOBAL const float* response;
} ExpansionData;

WX_INLINE float weightOf(const ExpansionData* data, int node) {
  return lane(data->rest[node] + data->parameters[node], 0);
}

WX_INLINE float sumOfWeights(const Expansion* plan, const ExpansionData* data) {
  float sum = 0.0f;
  for (int node = 0; node < plan->nodes; ++node) sum += weightOf(data, node);
  return sum;
}

// A block of the response, with these strides along the product and the vector, times a vector.
WX_INLINE float4 blockTimes(int block, WX_GLOBAL const float* first, long across, long along, float4 vector) {
  if (block == 1) return vector * first[0];
  float4 product = splat(0.0f);
  WX_UNROLL
  for (int a = 0; a < 3; ++a) {
    WX_GLOBAL const float* own = first + a * along;
    product += makeFloat4(own[0], own[across], own[2 * across], 0.0f) * lane(vector, a);
  }
  return product;
}

// Without an index that varies, which would keep the nodes out of a device's registers.
WX_INLINE float4 nodeOf(const LinearNodes* linear, int node) {
  return node == 0   ? linear->nodes[0]
         : node == 1 ? linear->nodes[1]
         : node == 2 ? linear->nodes[2]
                     : linear->nodes[3];
}

WX_INLINE float4 expandedNode(const Expansion* plan, const ExpansionData* data, int node) {
  if (plan->kind == ExpandsForm) {
    const LinearNodes linear = formNodes(plan->parametrisation, data->parameters);
    return nodeOf(&linear, node);
  }
  if (plan->kind != ExpandsTargets)
    return unitVector(0) *
           (weightOf(data, node) / (plan->kind == ExpandsShares ? sumOfWeights(plan, data) : 1.0f));
  const long columns = (long)plan->parameterNodes * plan->block;
  WX_GLOBAL const float* row = data->response + columns * node * plan->block;
  float4 sum = splat(0.0f);
  for (long target = 0; target < plan->parameterNodes; ++target)
    sum += blockTimes(plan->block, row + target * plan->block, columns, 1, data->parameters[target]);
  return data->rest[node] + sum;
}

// The gradient of one node of the parameters, from that of all expanded nodes.
WX_INLINE float4 contractedNode(const Expansion* plan, const ExpansionData* data,
                                WX_GLOBAL const GradientSum* sums, int own) {
  if (plan->kind == ExpandsForm) {
    LinearNodes gradient = {
        {valueOfSum(sums[0]), valueOfSum(sums[1]), valueOfSum(sums[2]), valueOfSum(sums[3])}};
    toFormGradient(plan->parametrisation, data->parameters, &gradient);
    return nodeOf(&gradient, own);
  }
  if (plan->kind == ExpandsWeights) return valueOfSum(sums[own]);
  float4 sum = splat(0.0f);
  if (plan->kind == ExpandsShares) {
    const float total = sumOfWeights(plan, data);
    for (int node = 0; node < plan->nodes; ++node)
      sum += valueOfSum(sums[node]) * (weightOf(data, node) / total);
    return (valueOfSum(sums[own]) - sum) / total;
  }
  const long columns = (long)plan->parameterNodes * plan->block;
  for (long node = 0; node < plan->nodes; ++node) {
    sum += blockTimes(plan->block, data->response + (columns * node + own) * plan->block, 1, columns,
                      valueOfSum(sums[node]));
  }
  return sum;
}

WX_END_MATH
