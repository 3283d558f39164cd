#pragma once

// How large the gradient and its noise are within a step of a level's start.

#include <algorithm>

#include "Components/Optimizers/Optimizer.h"

namespace warpix {

struct GradientSampling {
  bool drawsNewSamples;
  double stepLength;
  int64_t exactSamples;
};

// Means of squared norms: of the gradient, and of the error that random samples add to it.
struct GradientPower {
  double signal = 0, noise = 0;
  double value = 0;  // the metric's mean magnitude

  static constexpr double tiny = 1e-14;

  // Mean squares of faint images are small all over, so elastix's fixed threshold would take no step on them.
  double negligible() const { return tiny * std::clamp(value * value, 1e-40, 1.0); }
};

bool isStochastic(const GradientSampling& sampling, const CostFunction& cost);
// Gradients from different regions do not line up, however far the optimum is.
bool changesRegion(const GradientSampling& sampling, const CostFunction& cost);

// Calls `measure` at the perturbation of that number, and leaves the stepper there.
void measureNearStart(const LevelProblem& problem, double stepLength, double maxJJ, int number,
                      const std::function<void()>& measure);

// Leaves the stepper at the start.
GradientPower measureGradients(const GradientSampling& sampling, const LevelProblem& problem, double maxJJ,
                               int measurements);

}  // namespace warpix
