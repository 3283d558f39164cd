#pragma once

// Steps of a fixed length, which shrinks whenever the gradient turns back. As in ITK, the direction is the
// gradient divided by the whole scales, not by their roots.

#include "Components/Optimizers/StepMath.h"

WX_BEGIN_MATH

typedef struct {
  float firstLength, leastLength, relaxation, leastGradient;
} RegularRule;

enum { KeepsStepping = 0, StepIsTooShort = 1, GradientIsTooSmall = 2 };

typedef struct {
  float length;
  float gradientNorm;  // unscaled
  float gain;
  int verdict;
} RegularState;

// Turns the scaled gradient into the direction, which replaces the last one. Returns this share of their dot
// product, of the direction's squared norm and of the unscaled gradient's. `scales` may be null.
WX_INLINE float4 turnDirection(NodeShare share, WX_GLOBAL const float4* scaledGradient,
                               WX_GLOBAL const float4* scales, WX_GLOBAL float4* direction) {
  float4 alignment = splat(0.0f), squares = splat(0.0f), plainSquares = splat(0.0f);
  for (long node = share.first; node < share.end; node += share.stride) {
    const float4 scale = scales ? scales[node] : splat(1.0f);
    const float4 own = scaledGradient[node] * scale;
    const float4 plain = scaledGradient[node] / greater4(scale, splat(1e-30f));
    alignment += own * direction[node];
    squares += own * own;
    plainSquares += plain * plain;
    direction[node] = own;
  }
  return makeFloat4(sumOfLanes(alignment, 4), sumOfLanes(squares, 4), sumOfLanes(plainSquares, 4), 0.0f);
}

// `last` is null at the first iteration. `sums` is the total of turnDirection().
WX_INLINE RegularState nextRegularState(const RegularRule* rule, WX_GLOBAL const RegularState* last,
                                        float4 sums) {
  if (last && last->verdict != KeepsStepping) return *last;
  const float norm = sqrt(lane(sums, 1));
  const float length =
      (last ? last->length : rule->firstLength) * (lane(sums, 0) < 0.0f ? rule->relaxation : 1.0f);
  const int verdict = norm < rule->leastGradient || norm == 0.0f ? GradientIsTooSmall
                      : length < rule->leastLength               ? StepIsTooShort
                                                                 : KeepsStepping;
  const RegularState state = {length, sqrt(lane(sums, 2)), verdict == KeepsStepping ? length / norm : 0.0f,
                              verdict};
  return state;
}

WX_INLINE void moveAgainst(NodeShare share, WX_GLOBAL const float4* direction, float gain,
                           WX_GLOBAL float4* parameters) {
  for (long node = share.first; node < share.end; node += share.stride)
    parameters[node] -= direction[node] * gain;
}

WX_END_MATH
