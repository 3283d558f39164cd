#pragma once

#include <functional>

#include "Components/Keys/ComponentKeys.h"
#include "Components/Optimizers/Descent.h"

namespace warpix {

// What an optimizer may look at to choose its steps for a level.
struct LevelProblem {
  CostFunction& cost;
  const Basis& basis;
  int dimension;
  // Roughly that many points of the fixed image within its mask, in the basis's frame.
  std::function<std::vector<math::float4>(int64_t wanted)> gridPoints;
  uint64_t randomStream;
};

// An optimizer with the keys of one level read.
struct Optimizer {
  int iterations = 0;
  bool drawsNewSamples = false;
  int samplingAttempts = 0;
  bool hasAdaptiveTime = false;  // which its log shows
  bool stopsByItself = false;
  bool takesStepsBack = false;
  bool triesPoses = false;             // and so needs no gradient
  double evaluationsPerIteration = 1;  // roughly, to foretell the time
  // An optimizer has one of these two. This is for steps by a gain, and leaves the cost function at the
  // basis's start.
  std::function<math::StepRule(const LevelProblem&)> chooseRule{};
  std::function<std::unique_ptr<Descent>(const LevelProblem&)> start{};
  // The names of its rows' cells, if those replace the step size and the gradient's norm in the log.
  std::vector<std::string> columns{};
  opencl::Programs programs{};        // that it will ask a device for, beside the Stepper's
  std::optional<Geometry> surface{};  // of an image to be written, whose voxels are the values of its rows

  Optimizer() = default;
  explicit Optimizer(const ComponentKeys& keys)
      : iterations(keys.within("MaximumNumberOfIterations", 0)),
        drawsNewSamples(keys.get<bool>("NewSamplesEveryIteration")),
        samplingAttempts(keys.within("MaximumNumberOfSamplingAttempts", 0)) {}
};

// A number as an iteration table shows it.
inline std::string cellOf(double number) { return fmt::format("{:.6f}", number); }

Optimizer standardGradientDescent(const ComponentKeys& keys);
Optimizer adaptiveStochasticGradientDescent(const ComponentKeys& keys);
Optimizer regularStepGradientDescent(const ComponentKeys& keys);
Optimizer quasiNewtonLBFGS(const ComponentKeys& keys);
Optimizer conjugateGradient(const ComponentKeys& keys);
Optimizer preconditionedStochasticGradientDescent(const ComponentKeys& keys);
Optimizer powell(const ComponentKeys& keys);
Optimizer simplex(const ComponentKeys& keys);
Optimizer cmaEvolutionStrategy(const ComponentKeys& keys);
Optimizer fullSearch(const ComponentKeys& keys);
Optimizer finiteDifferenceGradientDescent(const ComponentKeys& keys);
Optimizer simultaneousPerturbation(const ComponentKeys& keys);
Optimizer adam(const ComponentKeys& keys);

}  // namespace warpix
