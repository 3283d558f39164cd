#pragma once

#include "Components/Metrics/Metric.h"
#include "Components/Metrics/Projected/Comparer.h"

namespace warpix {

// A metric that compares the fixed image with projections of the moving one.
struct ProjectedMetric {
  // Its values for the first `count` sheets.
  using Measure = std::function<std::vector<double>(const Buffer& sheets, size_t count)>;

  // Called once a level. `carried` is what it has left there at the earlier levels.
  std::function<Measure(Comparer& comparer, const Buffer& anySheet, Vector& carried)> prepare;
  bool centresGradients = false;
  int margin = 0;         // of the fixed image, which does not count
  bool rescales = false;  // by the power of ten that brings its first value within 1
};

Metric metricOf(ProjectedMetric metric);

}  // namespace warpix
