#pragma once

// The mean of the samples' moving values, which readDistance() has filled.

#include "Components/Metrics/MetricMath.h"

WX_BEGIN_MATH
WX_BEGIN_FORMULAS(MeanDistance)

WX_INLINE void addSample(WX_UNUSED const MetricSettings* settings, const Sample* sample, float4* sums) {
  sums[0] += makeFloat4(sample->moving, 0.0f, 0.0f, 0.0f);
}

WX_INLINE Finished finish(WX_UNUSED const MetricSettings* settings, const Finishing* work) {
  const float perSample = perValidSample(&work->total);
  if (work->worker == 0) work->table[0] = perSample;
  const Finished finished = {work->worker == 0 ? perSample * lane(work->total.sums[0], 0) : 0.0f, perSample};
  return finished;
}

WX_INLINE float sampleWeight(WX_UNUSED const MetricSettings* settings, WX_TABLE const float* table,
                             WX_UNUSED const Sample* sample) {
  return table[0];
}

WX_END_FORMULAS
WX_END_MATH
