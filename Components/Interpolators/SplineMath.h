#pragma once

// Centred B-splines of order 0 to 5, along all axes at once: lane a of a vector belongs to axis a.

#include "Common/Compute/CompatMath.h"

WX_BEGIN_MATH

enum { MaxSplineTaps = 6 };

WX_INLINE int slicesInReach(int dim, int order) { return dim > 2 ? order + 1 : 1; }

// The whole part of this is the first node that reaches `at`.
WX_LANEWISE(Floats) Floats splineStart(int order, Floats at) {
  return order == 1 ? at : at - 0.5f * (float)(order - 1);
}

// The first of the order + 1 nodes that reach `at`, and how far `at` is into its cell, from 0 to 1.
WX_INLINE int4 splineSupport(int order, float4 at, float4* fraction) {
  const float4 start = splineStart(order, at);
  const int4 first = floored(start);
  *fraction = start - toFloat4(first);
  return first;
}

// The weights of those nodes, or a derivative of them, by de Boor's recurrence: each round passes a
// weight on to itself and its successor, and the last `derivative` rounds take differences instead.
WX_LANEWISE(Floats) void splineWeights(int order, int derivative, Floats fraction, Floats* weights) {
  if (order == 3 && derivative == 0) {  // the usual case, in half the operations
    const Floats t = fraction, s = 1.0f - fraction, tt = t * t, ss = s * s;
    weights[0] = ss * (s * (1.0f / 6.0f));
    weights[1] = tt * (t * 0.5f - 1.0f) + 2.0f / 3.0f;
    weights[2] = ss * (s * 0.5f - 1.0f) + 2.0f / 3.0f;
    weights[3] = tt * (t * (1.0f / 6.0f));
    return;
  }
  const Floats zero = {0.0f, 0.0f, 0.0f, 0.0f};
  weights[0] = zero + (derivative > order ? 0.0f : 1.0f);
  WX_UNROLL
  for (int k = 1; k <= order; ++k) {
    const bool differentiates = k > order - derivative;
    Floats passed = zero;
    WX_UNROLL
    for (int j = 0; j < k; ++j) {
      const Floats share = weights[j] * (1.0f / (float)k);
      const Floats kept = differentiates ? -weights[j] : share * ((float)(j + 1) - fraction);
      const Floats handedOn = differentiates ? weights[j]
                              : j == k - 1   ? share * fraction
                                             : share * (fraction + (float)(k - 1 - j));
      weights[j] = j == 0 ? kept : kept + passed;
      passed = handedOn;
    }
    weights[k] = passed;
  }
}

// Up to four successive weights of one axis, as one vector.
WX_INLINE float4 weightsAlong(const float4* weights, int axis, int count) {
  return makeFloat4(lane(weights[0], axis), count > 1 ? lane(weights[1], axis) : 0.0f,
                    count > 2 ? lane(weights[2], axis) : 0.0f, count > 3 ? lane(weights[3], axis) : 0.0f);
}

WX_END_MATH
