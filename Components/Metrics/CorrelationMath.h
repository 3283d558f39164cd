#pragma once

// Minus the correlation coefficient of the samples' values.

#include "Components/Metrics/MetricMath.h"

WX_BEGIN_MATH
WX_BEGIN_FORMULAS(Correlation)

// Values are taken relative to their image's mean, so that float sums of squares do not cancel.
WX_INLINE void addSample(const MetricSettings* settings, const Sample* sample, float4* sums) {
  const float f = sample->fixed - settings->fixedMean, m = sample->moving - settings->movingMean;
  sums[0] += makeFloat4(f, m, f * f, m * m);
  sums[1] += makeFloat4(f * m, 0.0f, 0.0f, 0.0f);
}

WX_INLINE Finished finish(WX_UNUSED const MetricSettings* settings, const Finishing* work) {
  const float4 sums = work->total.sums[0];
  const float4 means = sums * perValidSample(&work->total);
  const float fixedDeviation = sqrt(greater(lane(sums, 2) - lane(sums, 0) * lane(means, 0), 0.0f));
  const float movingDeviation = sqrt(greater(lane(sums, 3) - lane(sums, 1) * lane(means, 1), 0.0f));
  const float covariance = lane(work->total.sums[1], 0) - lane(sums, 0) * lane(means, 1);
  const bool varies = fixedDeviation * movingDeviation > 1e-14f;
  const float scale = varies ? -1.0f / (fixedDeviation * movingDeviation) : 0.0f;
  if (work->worker == 0) {
    work->table[0] = lane(means, 0);
    work->table[1] = lane(means, 1);
    work->table[2] = varies ? covariance / (movingDeviation * movingDeviation) : 0.0f;
    work->table[3] = scale;
  }
  const Finished finished = {work->worker == 0 ? scale * covariance : 0.0f, -4.0f * scale * fixedDeviation};
  return finished;
}

WX_INLINE float sampleWeight(const MetricSettings* settings, WX_TABLE const float* table,
                             const Sample* sample) {
  const float f = sample->fixed - settings->fixedMean - table[0];
  const float m = sample->moving - settings->movingMean - table[1];
  return table[3] * (f - table[2] * m);
}

WX_END_FORMULAS
WX_END_MATH
