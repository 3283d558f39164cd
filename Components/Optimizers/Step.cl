// Each iteration has a slot in `states`, `results` and `sums`. A step reads the slot before its own,
// so the gain adapts without the host.

#include "Common/Compute/Joint.cl"
#include "Common/Compute/Sums.cl"
#include "Components/Optimizers/StepMath.h"

__kernel void stepParameters(int slot, int lastSlot, int work, StepRule givenRule, StepShape givenShape,
                             __global const float* weights, __global const float4* scales,
                             __global const TermResult* results, __global GradientSum* gradientSums,
                             __global float4* gradients, __global float4* direction,
                             __global float4* parameters, __global StepState* states, __global float* allSums,
                             JOINT_ARGUMENTS) {
  __local float4 scratch[MaxWideGroup];
  TAKE_OWN_ARGUMENTS(stepParameters);
  const int worker = get_local_id(0), part = get_group_id(0),
            sumsPerSlot = (FirstTermSum + shape.terms) * shape.parts;
  const NodeShare share = {get_global_id(0), shape.nodeCount, groups * get_local_size(0)};
  __global float* sums = allSums + slot * sumsPerSlot;
  results += slot * 2 * shape.terms;

  StepState last = {0.0f, 0.0f, 0, 0};
  if (lastSlot >= 0) last = states[lastSlot];  // early, to wait for it beside the sums
  float alignment = 0.0f;
  WX_ROLLED
  for (int i = worker; lastSlot >= 0 && i < shape.parts; i += get_local_size(0)) {
    alignment += allSums[lastSlot * sumsPerSlot + AlignmentSum * shape.parts + i];
  }
  WX_ROLLED
  for (int term = 0; term < shape.terms; ++term) {
    const float squares = work & Collects ? collectGradient(&shape, share, term, results[term].gradientUnit,
                                                            gradientSums, gradients)
                                          : 0.0f;
    const float4 totals = groupSum(makeFloat4(squares, alignment, 0.0f, 0.0f), scratch);
    if (worker == 0 && (work & Collects)) sums[(FirstTermSum + term) * shape.parts + part] = totals.x;
    if (term + 1 == shape.terms) alignment = totals.y;
  }

  const StepState state = nextState(&rule, lastSlot >= 0 ? &last : 0, alignment, results, shape.terms);
  float4 own = splat(0.0f);
  if ((work & Steps) && !state.isStopped) {
    own = stepNodes(&shape, share, state.gain, weights, sums, gradients, scales, direction, parameters);
  }
  own = groupSum(own, scratch);
  if (worker != 0) return;
  sums[AlignmentSum * shape.parts + part] = own.x;
  sums[SquaredNormSum * shape.parts + part] = own.y;
  if (part == 0) states[slot] = state;
}
