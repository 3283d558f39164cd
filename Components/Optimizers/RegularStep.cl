// The two halves of a regular step, which run in equally many groups. They follow a step without gain,
// which has totalled the gradient, and do nothing if that found a metric unusable.

#include "Common/Compute/Sums.cl"
#include "Components/Optimizers/RegularStepMath.h"

__kernel void turnRegularStep(int slot, int place, long nodeCount, __global const StepState* stepStates,
                              __global const float4* scaledGradient, __global const float4* scales,
                              __global float4* direction, __global float4* sums) {
  __local float4 scratch[MaxGroup];
  const NodeShare share = {get_global_id(0), stepStates[slot].isStopped ? 0 : nodeCount, get_global_size(0)};
  const float4 own = groupSum(turnDirection(share, scaledGradient, scales, direction), scratch);
  if (get_local_id(0) == 0) sums[place * get_num_groups(0) + get_group_id(0)] = own;
}

__kernel void takeRegularStep(int slot, int lastSlot, long nodeCount, RegularRule rule,
                              __global const StepState* stepStates, __global const float4* direction,
                              __global const float4* sums, __global RegularState* states,
                              __global float4* parameters) {
  __local float4 scratch[MaxGroup];
  const float4 total = groupSumOfAll(sums, get_num_groups(0), splat(0.0f), scratch);
  if (stepStates[slot].isStopped) return;

  const RegularState state = nextRegularState(&rule, lastSlot >= 0 ? states + lastSlot : 0, total);
  const NodeShare share = {get_global_id(0), nodeCount, get_global_size(0)};
  moveAgainst(share, direction, state.gain, parameters);
  if (get_global_id(0) == 0) states[slot] = state;
}
