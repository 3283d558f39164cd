// Follows a step without gain, which has totalled the gradient, and does nothing if that found a metric
// unusable.

#include "Common/Compute/Sums.cl"
#include "Components/Optimizers/AdamMath.h"

__kernel void stepByAdam(int slot, int firstSquare, int squareCount, AdamStep step, long nodeCount,
                         __global const StepState* states, __global const float* sums,
                         __global const float4* scaledGradient, __global const float4* scales,
                         __global float4* firstMoments, __global float* secondMoments,
                         __global float4* moved) {
  __local float4 scratch[MaxGroup];
  float squares = 0.0f;
  for (int i = get_local_id(0); i < squareCount; i += get_local_size(0)) squares += sums[firstSquare + i];
  squares = groupSum(splat(squares), scratch).x;
  const AdamData data = {scaledGradient, scales, firstMoments, secondMoments, moved};
  const NodeShare share = {get_global_id(0), states[slot].isStopped ? 0 : nodeCount, get_global_size(0)};
  takeAdamStep(&step, &data, share, squares / (float)nodeCount);
}
