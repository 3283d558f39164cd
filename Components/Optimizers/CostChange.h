#pragma once

#include "Components/Optimizers/CostFunction.h"

namespace warpix {

// A stage's cost at its start and at its end, on the same samples of the last level. The log's values
// cannot tell: each has other samples, and each level other images.
struct CostChange {
  struct State {
    double value = 0;
    double overlap = 0;  // the share of the first metric's samples that are valid
  };

  State start, end;
  bool hasRisen = false;  // by more than the samples' noise, and by more than a trifle

  // A cost can rise rightly, when much more of the images comes to overlap.
  bool isComparable() const { return start.overlap >= 0.8 * end.overlap; }
  bool isLoss() const { return end.value > start.value && isComparable(); }
};

// An empty `start` stands for zeros. Leaves the cost function at other parameters.
CostChange measureCostChange(CostFunction& cost, const Parameters& start, const Parameters& end);

}  // namespace warpix
