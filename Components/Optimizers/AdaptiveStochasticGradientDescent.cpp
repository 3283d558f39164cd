// The step sizes of Klein et al. 2009 ("Original") and Qiao et al. 2016 ("DisplacementDistribution").

#include <algorithm>
#include <cmath>
#include <limits>

#include "Components/Optimizers/GradientPower.h"
#include "Components/Optimizers/JacobianStatistics.h"
#include "Components/Optimizers/Optimizer.h"
#include "Components/Optimizers/StepLength.h"

namespace warpix {
namespace {

using math::float4;

constexpr double tiny = GradientPower::tiny;

enum class Method { Original, OriginalWithDefaultSigmoid, DisplacementDistribution };

struct Estimation {
  Method method;
  GradientSampling sampling;
  bool compensatesNoise;
  double sigmoidScaleFactor;
  int64_t jacobianPoints;    // 0: as many as there are parameters
  int gradientMeasurements;  // 0: automatic
};

Method readMethod(const ComponentKeys& keys) {
  constexpr const char* key = "ASGDParameterEstimationMethod";
  const auto name = keys.first<std::string>(key);
  if (name == "Original") return Method::Original;
  if (name == "OriginalButSigmoidToDefault") return Method::OriginalWithDefaultSigmoid;
  if (name == "DisplacementDistribution") return Method::DisplacementDistribution;
  keys.reject(
      key,
      R"(is not a method. Use "Original", "OriginalButSigmoidToDefault" or "DisplacementDistribution".)");
}

Estimation readEstimation(const ComponentKeys& keys, bool drawsNewSamples) {
  const Method method = readMethod(keys);
  // The gain that these methods estimate is a multiple of SP_A.
  if (method != Method::DisplacementDistribution) readStepLength(keys, "SP_A");
  return {method,
          {drawsNewSamples, readMaximumStepLength(keys),
           keys.within<int64_t>("NumberOfSamplesForExactGradient", 1)},
          keys.first<bool>("NoiseCompensation"),
          keys.within("SigmoidScaleFactor", 0.0),
          keys.withinOr<int64_t>("NumberOfJacobianMeasurements", 0, 0),
          keys.withinOr("NumberOfGradientMeasurements", 0, 0)};
}

void estimateByGradientModel(const Estimation& estimation, const LevelProblem& problem,
                             std::span<const float4> points, math::StepRule& rule) {
  const JacobianStatistics jacobian = jacobianStatistics(problem.basis, problem.dimension, points);
  const bool moves = jacobian.traceC > tiny;
  int measurements = estimation.gradientMeasurements;
  if (measurements == 0) {
    const double needed = moves ? std::ceil(32 * jacobian.traceCC / std::pow(jacobian.traceC, 2)) : 0;
    measurements = std::max(2, static_cast<int>(needed));
  }
  const GradientPower power = measureGradients(estimation.sampling, problem, jacobian.maxJJ, measurements);
  const double signal = moves && power.signal > power.negligible() ? power.signal / jacobian.traceC : 0;
  const double noise = moves && power.noise > power.negligible() ? power.noise / jacobian.traceC : 0;
  const double signalShare = signal / (signal + noise + power.negligible());
  const double largeStep = std::sqrt(signal * jacobian.maxJCJ);
  rule.a = largeStep > 0
               ? static_cast<float>(signalShare * rule.offset * estimation.sampling.stepLength / largeStep)
               : 0;
  if (estimation.method == Method::OriginalWithDefaultSigmoid) return;
  rule.sigmoidMin = static_cast<float>(-0.99 + 0.98 * signalShare);
  const double scale =
      std::max(power.negligible(), estimation.sigmoidScaleFactor * noise * std::sqrt(jacobian.traceCC));
  rule.sigmoidScale = std::max(std::numeric_limits<float>::min(), static_cast<float>(scale));
}

// How far a gain of 1 moves the image; the gain is the step length over this. At an optimum the gradient is
// only noise or rounding, and that gain would throw the image far off. So the gradient within a step of the
// start takes over, gradually, where the start's is under a third of it. Ordinary starts keep elastix's gain.
double displacementPerGain(const Estimation& estimation, const LevelProblem& problem,
                           std::span<const float4> points, double maxJJ) {
  constexpr int measurements = 2;
  const auto measure = [&] {
    return largeDisplacement(
        problem.basis, problem.dimension, points,
        problem.cost.evaluate([](const Sampler& sampler) { return sampler.set(0); }).scaledGradient);
  };
  const double atStart = measure();
  double nearby = 0;
  for (int i = 0; i < measurements; ++i)
    measureNearStart(problem, estimation.sampling.stepLength, maxJJ, i,
                     [&] { nearby += measure() / measurements; });
  problem.cost.stepper().setParameters(problem.basis.start);
  return std::max(atStart, nearby - 2 * atStart);
}

void estimateByDisplacements(const Estimation& estimation, const LevelProblem& problem,
                             std::span<const float4> points, math::StepRule& rule) {
  const double maxJJ = jacobianStatistics(problem.basis, problem.dimension, points).maxJJ;
  const double largeStep = displacementPerGain(estimation, problem, points, maxJJ);
  double signalShare = 1;
  if (estimation.compensatesNoise) {
    const int measurements = estimation.gradientMeasurements > 0 ? estimation.gradientMeasurements : 2;
    const GradientPower power = measureGradients(estimation.sampling, problem, maxJJ, measurements);
    signalShare = power.signal / (power.signal + power.noise + power.negligible());
  }
  rule.a = static_cast<float>(signalShare * estimation.sampling.stepLength * (rule.offset + 1) /
                              (largeStep + tiny));
}

math::StepRule estimateRule(const Estimation& estimation, const LevelProblem& problem, math::StepRule rule) {
  const int64_t wanted = estimation.jacobianPoints > 0
                             ? estimation.jacobianPoints
                             : std::max<int64_t>(1000, problem.basis.parameterCount);
  const std::vector<float4> points = problem.gridPoints(wanted);
  rule.alpha = 1;
  const bool byDisplacements = estimation.method == Method::DisplacementDistribution;
  (byDisplacements ? estimateByDisplacements : estimateByGradientModel)(estimation, problem, points, rule);

  if (changesRegion(estimation.sampling, problem.cost) && (!byDisplacements || estimation.compensatesNoise))
    rule.isAdaptive = 0;
  return rule;
}

math::StepRule withTimeStep(math::StepRule rule) {
  rule.timeStep = (rule.sigmoidMax + rule.sigmoidMin) / 2;
  return rule;
}

}  // namespace

Optimizer adaptiveStochasticGradientDescent(const ComponentKeys& keys) {
  const bool isEstimated = keys.get<bool>("AutomaticParameterEstimation");
  math::StepRule rule = readSigmoid(keys, isEstimated);
  const bool byOldName = keys.getOr("UseCruzAcceleration", defaultOf<bool>("UseAdaptiveStepSizes"));
  rule.isAdaptive = keys.getOr("UseAdaptiveStepSizes", byOldName) ? 1 : 0;
  rule.isConstant = keys.get<bool>("UseConstantStep") ? 1 : 0;

  Optimizer optimizer(keys);
  optimizer.hasAdaptiveTime = true;
  if (isEstimated) {
    const Estimation estimation = readEstimation(keys, optimizer.drawsNewSamples);
    rule.offset = static_cast<float>(keys.within("SP_A", 0.0));
    optimizer.chooseRule = [rule, estimation](const LevelProblem& problem) {
      return withTimeStep(estimateRule(estimation, problem, rule));
    };
    return optimizer;
  }
  readGain(keys, rule);
  optimizer.chooseRule = [rule](const LevelProblem& /*problem*/) { return withTimeStep(rule); };
  return optimizer;
}

}  // namespace warpix
