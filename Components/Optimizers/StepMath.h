#pragma once

// Gradient descent with a gain that decays with a time, which adapts to how well successive gradients
// agree (Klein et al. 2009). Workers share the nodes out; each takes first, first + stride, ... < end.

#include "Components/Metrics/TermMath.h"

// On a device these loops mostly run once, and unrolling them only lengthens the code that must be fetched.
#ifdef __OPENCL_VERSION__
#define WX_ROLLED _Pragma("unroll 1")
#else
#define WX_ROLLED
#endif

WX_BEGIN_MATH

typedef struct {
  float a, offset, alpha;  // gain = a / (offset + time + 1)^alpha
  float initialTime;
  float timeStep;  // when not adaptive
  float sigmoidMax, sigmoidMin, sigmoidScale;
  int isAdaptive, isConstant;
} StepRule;

typedef struct {
  float time, gain;
  int iteration;
  int isStopped;  // a metric could not be evaluated, at this iteration or before
} StepState;

WX_INLINE float timeAfter(const StepRule* rule, const StepState* last, float alignment) {
  if (!rule->isAdaptive) return last->time + rule->timeStep;
  if (last->iteration == 0) return last->time;
  const float growth = exp(clamped(alignment / rule->sigmoidScale, -60.0f, 60.0f));
  const float sigmoid = rule->sigmoidMin + (rule->sigmoidMax - rule->sigmoidMin) /
                                               (1.0f - rule->sigmoidMax / rule->sigmoidMin * growth);
  return greater(last->time + sigmoid, 0.0f);
}

// `last` is null at the first iteration. `alignment` is the dot product of the last two gradients.
WX_INLINE StepState nextState(const StepRule* rule, const StepState* last, float alignment,
                              WX_GLOBAL const TermResult* results, int terms) {
  StepState state = {rule->initialTime, 0.0f, 0, 0};
  if (last) {
    state = *last;
    state.time = timeAfter(rule, &state, alignment);
    state.iteration += 1;
  }
  const float base = rule->offset + (rule->isConstant ? 0.0f : state.time) + 1.0f;
  state.gain = rule->a / (rule->alpha == 1.0f ? base : pow(base, rule->alpha));
  WX_ROLLED
  for (int term = 0; term < terms; ++term) state.isStopped |= !results[term].isUsable;
  return state;
}

// An iteration's sums, each in `parts` pieces: the two of stepNodes(), then a squared norm per term.
enum { AlignmentSum = 0, SquaredNormSum = 1, FirstTermSum = 2 };

// Relative weights need every term's whole norm before the step, and so a launch for each half.
enum { Collects = 1, Steps = 2 };

typedef struct {
  long nodeCount;
  int terms, copies, parts, usesRelativeWeights;
} StepShape;

typedef struct {
  long first, end, stride;
} NodeShare;

// Totals and clears one term's copies of its gradient. Returns the squared norm of this share.
WX_INLINE float collectGradient(const StepShape* shape, NodeShare share, int term, float unit,
                                WX_GLOBAL GradientSum* sums, WX_GLOBAL float4* gradients) {
  sums += (long)term * shape->copies * shape->nodeCount;
  gradients += term * shape->nodeCount;
  float4 squares = splat(0.0f);
  WX_ROLLED
  for (long node = share.first; node < share.end; node += share.stride) {
    GradientSum total = sums[node];
    for (int copy = 1; copy < shape->copies; ++copy) total += sums[copy * shape->nodeCount + node];
    for (int copy = 0; copy < shape->copies; ++copy) sums[copy * shape->nodeCount + node] = emptySum();
    const float4 gradient = valueOfSum(total) * unit;
    gradients[node] = gradient;
    squares += gradient * gradient;
  }
  return sumOfLanes(squares, 4);
}

WX_INLINE float totalOf(const StepShape* shape, WX_GLOBAL const float* sums, int which) {
  float total = 0.0f;
  WX_ROLLED
  for (int part = 0; part < shape->parts; ++part) total += sums[which * shape->parts + part];
  return total;
}

// A relative weight sets the size of a term's gradient as a share of the first term's.
WX_INLINE float termWeight(const StepShape* shape, WX_GLOBAL const float* weights,
                           WX_GLOBAL const float* sums, int term) {
  if (!shape->usesRelativeWeights || weights[term] == 0.0f) return weights[term];
  const float norm = sqrt(totalOf(shape, sums, FirstTermSum + term));
  return norm > 1e-10f ? weights[term] * sqrt(totalOf(shape, sums, FirstTermSum)) / norm : 1.0f;
}

// Steps along the weighted sum of the terms' gradients, and keeps that sum, scaled, in `direction`.
// `scales` may be null. Returns the share's AlignmentSum and SquaredNormSum in those lanes.
WX_INLINE float4 stepNodes(const StepShape* shape, NodeShare share, float gain,
                           WX_GLOBAL const float* weights, WX_GLOBAL const float* sums,
                           WX_GLOBAL float4* gradients, WX_GLOBAL const float4* scales,
                           WX_GLOBAL float4* direction, WX_GLOBAL float4* parameters) {
  float firstWeight = termWeight(shape, weights, sums, 0);
  WX_ROLLED
  for (int term = 1; term < shape->terms; ++term) {
    const float weight = termWeight(shape, weights, sums, term);
    WX_ROLLED
    for (long node = share.first; node < share.end; node += share.stride) {
      gradients[node] = gradients[node] * firstWeight + gradients[term * shape->nodeCount + node] * weight;
    }
    firstWeight = 1.0f;
  }
  float4 alignment = splat(0.0f), squares = splat(0.0f);
  WX_ROLLED
  for (long node = share.first; node < share.end; node += share.stride) {
    const float4 scale = scales ? scales[node] : splat(1.0f);
    const float4 scaled = gradients[node] * firstWeight * scale;
    alignment += scaled * direction[node];
    squares += scaled * scaled;
    direction[node] = scaled;
    parameters[node] -= scaled * scale * gain;
  }
  return makeFloat4(sumOfLanes(alignment, 4), sumOfLanes(squares, 4), 0.0f, 0.0f);
}

WX_END_MATH
