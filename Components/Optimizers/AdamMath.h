#pragma once

// Adam (Kingma and Ba 2015). A node's lanes share their second moment, so that a step keeps the gradient's
// direction and does not depend on how the image is turned.

#include "Components/Optimizers/StepMath.h"

WX_BEGIN_MATH

typedef struct {
  float length;
  float firstDecay, secondDecay;
  float firstBoost, secondBoost;  // make up for moments that start at zero
  float epsilon;                  // as a share of the gradient's root mean square over the nodes
} AdamStep;

typedef struct {
  WX_GLOBAL const float4* scaledGradient;
  WX_GLOBAL const float4* scales;  // may be null
  WX_GLOBAL float4* firstMoments;
  WX_GLOBAL float* secondMoments;
  WX_GLOBAL float4* moved;
} AdamData;

WX_INLINE void takeAdamStep(const AdamStep* step, const AdamData* data, NodeShare share, float meanSquare) {
  const float floor = greater(step->epsilon * sqrt(meanSquare), 1e-30f);
  for (long node = share.first; node < share.end; node += share.stride) {
    const float4 gradient = data->scaledGradient[node];
    const float square = sumOfLanes(gradient * gradient, 4);
    const float4 first = gradient + (data->firstMoments[node] - gradient) * step->firstDecay;
    const float second = square + (data->secondMoments[node] - square) * step->secondDecay;
    data->firstMoments[node] = first;
    data->secondMoments[node] = second;
    // Squares underflow before their roots do.
    const float gain =
        second > 0.0f ? step->length * step->firstBoost / (sqrt(second * step->secondBoost) + floor) : 0.0f;
    data->moved[node] -= first * gain * (data->scales ? data->scales[node] : splat(1.0f));
  }
}

WX_END_MATH
