// Adaptive steps, with the preconditioner's roots for the stepper's scales.

#include <cmath>
#include <map>

#include "Components/Optimizers/GradientPower.h"
#include "Components/Optimizers/ParameterReach.h"
#include "Components/Optimizers/Preconditioner.h"
#include "Components/Optimizers/ScaledDirection.h"
#include "Components/Optimizers/StepLength.h"

namespace warpix {
namespace {

using math::float4;

struct Preconditioning {
  PreconditionerKeys preconditioner;
  GradientSampling sampling;
  int measurements;
};

// The preconditioner replaces Scales and PassiveEdgeWidth, as in elastix.
Basis withoutScales(Basis basis, int dimension) {
  basis.passiveEdgeWidth = 0;
  if (basis.order > 0)
    basis.stepScales.assign(basis.start.size(), float4{1, 1, dimension > 2 ? 1.0F : 0.0F, 0});
  for (float4& node : basis.stepScales)
    node = eachLane(node, [](float scale) { return scale > 0 ? 1.0F : 0.0F; });
  return basis;
}

// Gives the stepper its scales, and returns the share of the gradient that is not noise.
double precondition(const Preconditioning& estimation, const LevelProblem& given) {
  const Basis basis = withoutScales(given.basis, given.dimension);
  const LevelProblem problem{given.cost, basis, given.dimension, given.gridPoints, given.randomStream};
  Stepper& stepper = problem.cost.stepper();
  stepper.setScales(basis.stepScales);
  auto [factors, maxJJ] = estimatePreconditioner(estimation.preconditioner, problem);
  for (float4& node : factors) node = eachLane(node, [](float factor) { return std::sqrt(factor); });
  stepper.setScales(factors);
  if (!isStochastic(estimation.sampling, problem.cost)) return 1;
  const GradientPower power = measureGradients(estimation.sampling, problem, maxJJ, estimation.measurements);
  return power.signal > 0 ? power.signal / (power.signal + power.noise) : 0;
}

class PreconditionedDescent final : public Descent {
 public:
  PreconditionedDescent(CostFunction& cost, CostFunction::Schedule schedule)
      : direction_(cost.stepper(), Stepper::slotCount), iterations_(cost, watched(std::move(schedule))) {}

  Progress advance(int count) override {
    slots_.clear();
    Progress progress = iterations_.advance(count);
    const std::vector<float4> sums = direction_.readSums();
    for (IterationRow& row : progress.rows) {
      const float4 own = sums[slots_.at(row.state.iteration)];
      row.cells = {cellOf(row.state.time), cellOf(row.state.gain), "", cellOf(std::sqrt(own[2])),
                   cellOf(std::sqrt(own[1]))};
    }
    return progress;
  }

 private:
  CostFunction::Schedule watched(CostFunction::Schedule schedule) {
    schedule.afterStep = [this](int iteration, int slot, int /*lastSlot*/) {
      slots_[iteration] = slot;
      direction_.turn(slot, slot);
    };
    return schedule;
  }

  ScaledDirection direction_;  // only for the table
  std::map<int, int> slots_;   // by iteration
  GainDescent iterations_;
};

Preconditioning readPreconditioning(const ComponentKeys& keys, bool drawsNewSamples) {
  const double stepLength = readMaximumStepLength(keys);
  return {
      {stepLength, static_cast<float>(keys.within("RegularizationKappa", 0.0, 1.0)),
       static_cast<float>(keys.within("ConditionNumber", 1.0)), keys.get<bool>("JacobiTypePreconditioner"),
       keys.withinOr<int64_t>("NumberOfSamplesForPrecondition", 0, 0),
       keys.withinOr<int64_t>("NumberOfJacobianMeasurements", 0, 0)},
      {drawsNewSamples, stepLength, keys.within<int64_t>("NumberOfSamplesForNoiseCompensationFactor", 1)},
      std::max(2, keys.withinOr("NumberOfGradientMeasurements", 0, 0))};
}

// The gain is a / (1 + time / SP_A), for a = 1.
math::StepRule readRule(const ComponentKeys& keys, bool isEstimated) {
  constexpr auto key = "StepSizeStrategy";
  const auto strategy = keys.first<std::string>(key);
  if (strategy != "Adaptive" && strategy != "Decaying" && strategy != "Constant")
    keys.reject(key, R"(is not a strategy. Use "Adaptive", "Decaying" or "Constant".)");
  math::StepRule rule = readSigmoid(keys, isEstimated);
  rule.a = static_cast<float>(readStepLength(keys, "SP_A"));
  rule.offset = rule.a - 1;
  rule.alpha = 1;
  rule.isAdaptive = strategy == "Adaptive" ? 1 : 0;
  rule.isConstant = strategy == "Constant" ? 1 : 0;
  rule.timeStep = strategy == "Constant" ? 0 : 1;
  return rule;
}

}  // namespace

Optimizer preconditionedStochasticGradientDescent(const ComponentKeys& keys) {
  Optimizer optimizer(keys);
  std::optional<Preconditioning> estimation;
  if (keys.get<bool>("AutomaticParameterEstimation"))
    estimation = readPreconditioning(keys, optimizer.drawsNewSamples);
  CostFunction::Schedule given{readRule(keys, estimation.has_value()), optimizer.drawsNewSamples,
                               optimizer.samplingAttempts};
  if (!estimation) given.rule.a *= static_cast<float>(readStepLength(keys, "SP_a"));
  if (optimizer.iterations == 0) estimation.reset();
  // The third is empty in elastix too.
  optimizer.columns = {"3a:Time", "3b:StepSize", "4:||Gradient||", "4a:||Gradient||",
                       "4b:||SearchDirection||"};
  optimizer.programs = {ScaledDirection::program()};
  optimizer.start = [estimation, given](const LevelProblem& problem) {
    CostFunction::Schedule schedule = given;
    if (estimation) {
      schedule.rule.a *= static_cast<float>(precondition(*estimation, problem));
      if (changesRegion(estimation->sampling, problem.cost)) schedule.rule.isAdaptive = 0;
    }
    return std::make_unique<PreconditionedDescent>(problem.cost, schedule);
  };
  return optimizer;
}

}  // namespace warpix
