#pragma once

// The mean of what a measurement leaves as the moving value: an energy, a distance, or a series' summary.

#include "Components/Metrics/MetricMath.h"

WX_BEGIN_MATH
WX_BEGIN_FORMULAS(MeanValue)

WX_INLINE void addSample(WX_UNUSED const MetricSettings* settings, const Sample* sample, float4* sums) {
  sums[0] += makeFloat4(sample->moving, 0.0f, 0.0f, 0.0f);
}

WX_INLINE Finished finish(const MetricSettings* settings, const Finishing* work) {
  return finishMean(work, settings->factor, settings->isUnsquared ? 1.0f : 2.0f);
}

WX_INLINE float sampleWeight(WX_UNUSED const MetricSettings* settings, WX_TABLE const float* table,
                             WX_UNUSED const Sample* sample) {
  return table[0];
}

WX_END_FORMULAS
WX_END_MATH
