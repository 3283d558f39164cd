#pragma once

// Scatters a dense metric's forces over any transform, as a sampled metric whose fixed image they are. In the
// moving image's outer half voxel that takes mirrored derivatives, as all sampled metrics do.

#include "Components/Metrics/MetricMath.h"

WX_BEGIN_MATH
WX_BEGIN_FORMULAS(Forces)

WX_INLINE void addSample(WX_UNUSED const MetricSettings* settings, const Sample* sample, float4* sums) {
  sums[0] += makeFloat4(sample->fixed * sample->fixed, 0.0f, 0.0f, 0.0f);
}

WX_INLINE Finished finish(const MetricSettings* settings, const Finishing* work) {
  const Finished finished = {0.0f, settings->factor * sqrt(lane(work->total.sums[0], 0))};
  return finished;
}

WX_INLINE float sampleWeight(const MetricSettings* settings, WX_UNUSED WX_TABLE const float* table,
                             const Sample* sample) {
  return settings->factor * sample->fixed;
}

WX_END_FORMULAS
WX_END_MATH
