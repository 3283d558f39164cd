#pragma once

// The minimum along a line from values alone: a bracket that grows by the golden ratio, then Brent's method
// (1973).

#include <functional>
#include <vector>

namespace warpix {

struct LineValue {
  double step = 0, value = 0;
};

// The cost at a step, which may be infinite. The `likely` steps may be asked for next.
using LineCost = std::function<double(double step, const std::vector<double>& likely)>;

// `startValue` is that at step 0, and the result's is never above it. The search ends when the bracket has
// shrunk to `tolerance`, or to that share of the step.
LineValue minimumAlong(const LineCost& costAt, double startValue, double firstStep, double tolerance);

}  // namespace warpix
