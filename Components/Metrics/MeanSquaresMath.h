#pragma once

#include "Components/Metrics/MetricMath.h"

WX_BEGIN_MATH
WX_BEGIN_FORMULAS(MeanSquares)

WX_INLINE void addSample(WX_UNUSED const MetricSettings* settings, const Sample* sample, float4* sums) {
  const float difference = sample->moving - sample->fixed;
  sums[0] += makeFloat4(difference * difference, 0.0f, 0.0f, 0.0f);
}

WX_INLINE Finished finish(const MetricSettings* settings, const Finishing* work) {
  Finished finished = finishMean(work, settings->factor, 2.0f);
  finished.largestWeight *= sqrt(lane(work->total.sums[0], 0));
  return finished;
}

WX_INLINE float sampleWeight(WX_UNUSED const MetricSettings* settings, WX_TABLE const float* table,
                             const Sample* sample) {
  return table[0] * (sample->moving - sample->fixed);
}

WX_END_FORMULAS
WX_END_MATH
