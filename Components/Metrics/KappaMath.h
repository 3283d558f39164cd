#pragma once

// The Dice overlap 2 I / A of two foregrounds, or for a negative `factor` one less that. A counts the samples
// in either image's foreground, and I those in both. Samples act along the moving foreground's edges.

#include "Components/Metrics/MetricMath.h"

WX_BEGIN_MATH

WX_INLINE float foregroundShare(const MetricSettings* settings, float value) {
  return (settings->needsLabel ? hasLabel(value, settings->label) : value > 0.001f) ? 1.0f : 0.0f;
}

WX_BEGIN_FORMULAS(Kappa)

WX_INLINE void addSample(const MetricSettings* settings, const Sample* sample, float4* sums) {
  const float fixed = foregroundShare(settings, sample->fixed),
              moving = foregroundShare(settings, sample->moving);
  sums[0] += makeFloat4(fixed + moving, fixed * moving, 0.0f, 0.0f);
}

WX_INLINE Finished finish(const MetricSettings* settings, const Finishing* work) {
  const float area = lane(work->total.sums[0], 0);
  const float perArea = area > 0.0f ? 1.0f / area : 0.0f;
  const float overlap = 2.0f * lane(work->total.sums[0], 1) * perArea;
  if (work->worker == 0) {
    work->table[0] = 2.0f * settings->factor * perArea;
    work->table[1] = -overlap * settings->factor * perArea;
  }
  const float value = settings->factor < 0.0f && area > 0.0f ? 1.0f - overlap : overlap;
  const Finished finished = {work->worker == 0 ? value : 0.0f, 2.0f * perArea};
  return finished;
}

WX_INLINE float sampleWeight(const MetricSettings* settings, WX_TABLE const float* table,
                             const Sample* sample) {
  return table[0] * foregroundShare(settings, sample->fixed) + table[1];
}

WX_END_FORMULAS
WX_END_MATH
