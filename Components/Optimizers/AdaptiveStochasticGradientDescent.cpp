// The step sizes of Klein et al. 2009 ("Original") and Qiao et al. 2016 ("DisplacementDistribution").

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Components/Optimizers/JacobianStatistics.h"
#include "Components/Optimizers/Optimizer.h"
#include "Components/Optimizers/StepLength.h"

namespace warpix {
namespace {

using math::float4;

constexpr double tiny = 1e-14;

enum class Method { Original, OriginalWithDefaultSigmoid, DisplacementDistribution };

struct Estimation {
  Method method;
  bool drawsNewSamples, compensatesNoise;
  double stepLength, sigmoidScaleFactor;
  int64_t jacobianPoints;  // 0: as many as there are parameters
  int64_t exactSamples;
  int gradientMeasurements;  // 0: automatic
};

// Means of squared norms: of the gradient, and of the error that random samples add to it.
struct GradientPower {
  double signal = 0, noise = 0;
  double value = 0;  // the metric's mean magnitude

  // Mean squares of faint images are small all over, so elastix's fixed threshold would take no step on them.
  double negligible() const { return tiny * std::clamp(value * value, 1e-40, 1.0); }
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

double readMaximumStepLength(const ComponentKeys& keys) {
  const double meanSpacing =
      (keys.fixed.spacing[0] + keys.fixed.spacing[1] + keys.moving.spacing[0] + keys.moving.spacing[1]) / 4;
  const double ratio = keys.map.findPerLevel<double>(keys.label, "MaximumStepLength", keys.level)
                           ? keys.get<double>("MaximumStepLengthRatio")  // which the length overrides
                           : readStepLength(keys, "MaximumStepLengthRatio");
  return readStepLength(keys, "MaximumStepLength", ratio * meanSpacing);
}

Estimation readEstimation(const ComponentKeys& keys, bool drawsNewSamples) {
  const Method method = readMethod(keys);
  // The gain that these methods estimate is a multiple of SP_A.
  if (method != Method::DisplacementDistribution) readStepLength(keys, "SP_A");
  return {method,
          drawsNewSamples,
          keys.first<bool>("NoiseCompensation"),
          readMaximumStepLength(keys),
          keys.within("SigmoidScaleFactor", 0.0),
          keys.withinOr<int64_t>("NumberOfJacobianMeasurements", 0, 0),
          keys.within<int64_t>("NumberOfSamplesForExactGradient", 1),
          keys.withinOr("NumberOfGradientMeasurements", 0, 0)};
}

double squaredDistance(const Parameters& a, const Parameters& b = {}) {
  double sum = 0;
  for (size_t node = 0; node < a.size(); ++node) {
    const float4 difference = b.empty() ? a[node] : a[node] - b[node];
    sum += math::sumOfLanes(difference * difference, 4);
  }
  return sum;
}

// Four normal numbers, by Box and Muller's method.
float4 normalNoise(const math::SampleSet& generator, uint32_t number) {
  const float4 uniform = math::uniformFrom(math::randomBits(&generator, number, 0));
  const float4 angles = uniform * (2 * std::numbers::pi_v<float>);
  const float first = std::sqrt(-2 * std::log(1 - uniform[0])),
              second = std::sqrt(-2 * std::log(1 - uniform[1]));
  return float4{first * std::cos(angles[2]), first * std::sin(angles[2]), second * std::cos(angles[3]),
                second * std::sin(angles[3])};
}

Parameters perturbed(const LevelProblem& problem, double deviation, uint64_t stream) {
  math::SampleSet generator{};
  generator.keys[0] = static_cast<uint32_t>(stream);
  generator.keys[1] = static_cast<uint32_t>(stream >> 32);
  const Basis& basis = problem.basis;
  const float4 usedLanes{1, 1, problem.dimension > 2 || basis.order == 0 ? 1.0F : 0.0F, 0};
  Parameters parameters = basis.start;
  parallelFor(std::ssize(parameters), 1024, [&](int64_t begin, int64_t end) {
    for (int64_t node = begin; node < end; ++node) {
      const float4 scale = basis.stepScales.empty() ? usedLanes : basis.stepScales[node] * usedLanes;
      parameters[node] +=
          normalNoise(generator, static_cast<uint32_t>(node)) * scale * static_cast<float>(deviation);
    }
  });
  return parameters;
}

bool anySampler(const CostFunction& cost, bool (*holds)(const SamplerSettings&)) {
  return std::ranges::any_of(cost.terms(),
                             [&](const CostTerm& term) { return holds(term.sampler->settings()); });
}

bool isStochastic(const Estimation& estimation, const CostFunction& cost) {
  return estimation.drawsNewSamples &&
         anySampler(cost, [](const SamplerSettings& settings) { return settings.isRandom(); });
}

CostFunction::Evaluation ordinaryEvaluation(CostFunction& cost) {
  return cost.evaluate([](const Sampler& sampler) { return sampler.set(0); });
}

GradientPower measureGradient(const Estimation& estimation, CostFunction& cost, int number) {
  if (!isStochastic(estimation, cost)) {
    const auto ordinary = ordinaryEvaluation(cost);
    return {squaredDistance(ordinary.scaledGradient), 0, std::abs(ordinary.row.value())};
  }
  const auto exact = cost.evaluate([&](const Sampler& sampler) {
    return sampler.settings().isRandom() ? sampler.countedGridSet(estimation.exactSamples) : sampler.set(0);
  });
  // Set numbers from the top down are never those of an iteration.
  const auto sampled = cost.evaluate(
      [&](const Sampler& sampler) { return sampler.set(UINT64_MAX - number, Sampler::Extent::WholeImage); });
  return {squaredDistance(exact.scaledGradient),
          squaredDistance(exact.scaledGradient, sampled.scaledGradient), std::abs(exact.row.value())};
}

// A perturbation may push a thin image off its partner. It is then halved, and in the end left out.
auto measureNearStart(const Estimation& estimation, const LevelProblem& problem, double maxJJ, int number,
                      const auto& measure) {
  constexpr int halvings = 4;
  double deviation = maxJJ > tiny ? estimation.stepLength / std::sqrt(maxJJ) : 0;
  for (int attempt = 0;; ++attempt, deviation = attempt > halvings ? 0 : deviation / 2) {
    problem.cost.stepper().setParameters(
        perturbed(problem, deviation, subStream(problem.randomStream, number)));
    try {
      return measure();
    } catch (const UnusableMetric& unusable) {
      if (deviation == 0 || !std::isfinite(unusable.result().value)) throw;
    }
  }
}

GradientPower measureGradients(const Estimation& estimation, const LevelProblem& problem, double maxJJ,
                               int measurements) {
  GradientPower power;
  for (int i = 0; i < measurements; ++i) {
    const GradientPower one = measureNearStart(estimation, problem, maxJJ, i,
                                               [&] { return measureGradient(estimation, problem.cost, i); });
    power.signal += one.signal / measurements;
    power.noise += one.noise / measurements;
    power.value += one.value / measurements;
  }
  problem.cost.stepper().setParameters(problem.basis.start);
  if (std::isinf(power.signal + power.noise)) {
    throw Error(
        "The metric's gradient is too large for float. Divide the images' values by a constant, or lower the "
        "metric's weight.");
  }
  return power;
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
  const GradientPower power = measureGradients(estimation, problem, jacobian.maxJJ, measurements);
  const double signal = moves && power.signal > power.negligible() ? power.signal / jacobian.traceC : 0;
  const double noise = moves && power.noise > power.negligible() ? power.noise / jacobian.traceC : 0;
  const double signalShare = signal / (signal + noise + power.negligible());
  const double largeStep = std::sqrt(signal * jacobian.maxJCJ);
  rule.a =
      largeStep > 0 ? static_cast<float>(signalShare * rule.offset * estimation.stepLength / largeStep) : 0;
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
    return largeDisplacement(problem.basis, problem.dimension, points,
                             ordinaryEvaluation(problem.cost).scaledGradient);
  };
  const double atStart = measure();
  double nearby = 0;
  for (int i = 0; i < measurements; ++i)
    nearby += measureNearStart(estimation, problem, maxJJ, i, measure) / measurements;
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
    const GradientPower power = measureGradients(estimation, problem, maxJJ, measurements);
    signalShare = power.signal / (power.signal + power.noise + power.negligible());
  }
  rule.a = static_cast<float>(signalShare * estimation.stepLength * (rule.offset + 1) / (largeStep + tiny));
}

math::StepRule estimateRule(const Estimation& estimation, const LevelProblem& problem, math::StepRule rule) {
  const int64_t wanted = estimation.jacobianPoints > 0
                             ? estimation.jacobianPoints
                             : std::max<int64_t>(1000, problem.basis.parameterCount);
  const std::vector<float4> points = problem.gridPoints(wanted);
  rule.alpha = 1;
  const bool byDisplacements = estimation.method == Method::DisplacementDistribution;
  (byDisplacements ? estimateByDisplacements : estimateByGradientModel)(estimation, problem, points, rule);

  // Gradients from different regions do not line up, however far the optimum is.
  const bool usesRegions = anySampler(
      problem.cost, [](const SamplerSettings& settings) { return settings.regionSize.has_value(); });
  if (usesRegions && isStochastic(estimation, problem.cost) &&
      (!byDisplacements || estimation.compensatesNoise))
    rule.isAdaptive = 0;
  return rule;
}

math::StepRule withTimeStep(math::StepRule rule) {
  rule.timeStep = (rule.sigmoidMax + rule.sigmoidMin) / 2;
  return rule;
}

}  // namespace

Optimizer adaptiveStochasticGradientDescent(const ComponentKeys& keys) {
  const auto number = [&](const char* key) { return static_cast<float>(keys.within(key, 0.0)); };
  math::StepRule rule{};
  rule.initialTime = number("SigmoidInitialTime");
  const bool byOldName = keys.getOr("UseCruzAcceleration", defaultOf<bool>("UseAdaptiveStepSizes"));
  rule.isAdaptive = keys.getOr("UseAdaptiveStepSizes", byOldName) ? 1 : 0;
  rule.isConstant = keys.get<bool>("UseConstantStep") ? 1 : 0;
  rule.sigmoidMax = static_cast<float>(defaultOf<double>("SigmoidMax"));
  rule.sigmoidMin = static_cast<float>(defaultOf<double>("SigmoidMin"));
  rule.sigmoidScale = static_cast<float>(defaultOf<double>("SigmoidScale"));

  Optimizer optimizer(keys);
  optimizer.hasAdaptiveTime = true;
  if (keys.get<bool>("AutomaticParameterEstimation")) {
    const Estimation estimation = readEstimation(keys, optimizer.drawsNewSamples);
    rule.offset = number("SP_A");
    optimizer.chooseRule = [rule, estimation](const LevelProblem& problem) {
      return withTimeStep(estimateRule(estimation, problem, rule));
    };
    return optimizer;
  }
  readGain(keys, rule);
  rule.sigmoidMax = number("SigmoidMax");
  rule.sigmoidMin = static_cast<float>(keys.get<double>("SigmoidMin"));
  if (!(rule.sigmoidMin <= 0)) keys.reject("SigmoidMin", "must not be above 0.");
  rule.sigmoidScale = number("SigmoidScale");
  optimizer.chooseRule = [rule](const LevelProblem& /*problem*/) { return withTimeStep(rule); };
  return optimizer;
}

}  // namespace warpix
