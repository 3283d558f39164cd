#pragma once

#include <functional>

#include "Components/ComponentKeys.h"
#include "Components/Optimizers/CostFunction.h"

namespace warpix {

// What an optimizer may look at to choose its steps for a level.
struct LevelProblem {
  CostFunction& cost;
  const Basis& basis;
  int dimension;
  // Roughly that many points of the fixed image within its mask, in the basis's frame.
  std::function<std::vector<math::float4>(int64_t wanted)> spreadPoints;
  uint64_t randomStream;
};

// An optimizer with the keys of one level read.
struct Optimizer {
  int iterations = 0;
  bool drawsNewSamples = false;
  int samplingAttempts = 0;
  bool hasAdaptiveTime = false;  // which its log shows
  // Leaves the cost function at the basis's start.
  std::function<math::StepRule(const LevelProblem&)> chooseRule{};

  Optimizer() = default;
  explicit Optimizer(const ComponentKeys& keys)
      : iterations(keys.within("MaximumNumberOfIterations", 500, 0)),
        drawsNewSamples(keys.get("NewSamplesEveryIteration", false)),
        samplingAttempts(keys.within("MaximumNumberOfSamplingAttempts", 0, 0)) {}
};

Optimizer standardGradientDescent(const ComponentKeys& keys);
Optimizer adaptiveStochasticGradientDescent(const ComponentKeys& keys);

}  // namespace warpix
