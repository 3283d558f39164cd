#pragma once

// HistogramMath.h's loops over samples, a pack at a time.

#include <span>

#include "Components/Metrics/MetricMath.h"

namespace warpix {

void addToHistogram(const math::JointHistogram& histogram, std::span<const math::Sample> samples,
                    int64_t* counts);

// tableDerivative() of each.
void weighByTable(const math::MetricSettings& settings, const float* table,
                  std::span<const math::Sample* const> samples, float* weights);

}  // namespace warpix
