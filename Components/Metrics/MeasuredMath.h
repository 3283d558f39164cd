#pragma once

// For a SetMeasurer that leaves nothing to do: the first sum is the value, and each derivative is the
// sample's whole force.

#include "Components/Metrics/MetricMath.h"

WX_BEGIN_MATH
WX_BEGIN_FORMULAS(Measured)

WX_INLINE void addSample(WX_UNUSED const MetricSettings* settings, WX_UNUSED const Sample* sample,
                         WX_UNUSED float4* sums) {}

WX_INLINE Finished finish(WX_UNUSED const MetricSettings* settings, const Finishing* work) {
  const Finished finished = {work->worker == 0 ? lane(work->total.sums[0], 0) : 0.0f, 1.0f};
  return finished;
}

WX_INLINE float sampleWeight(WX_UNUSED const MetricSettings* settings, WX_UNUSED WX_TABLE const float* table,
                             WX_UNUSED const Sample* sample) {
  return 1.0f;
}

WX_END_FORMULAS
WX_END_MATH
