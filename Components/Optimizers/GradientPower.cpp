#include "Components/Optimizers/GradientPower.h"

#include <cmath>
#include <numbers>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

using math::float4;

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

GradientPower measureGradient(const GradientSampling& sampling, CostFunction& cost, int number) {
  if (!isStochastic(sampling, cost)) {
    const auto ordinary = cost.evaluate([](const Sampler& sampler) { return sampler.set(0); });
    return {squaredDistance(ordinary.scaledGradient), 0, std::abs(ordinary.row.value())};
  }
  const auto exact = cost.evaluate([&](const Sampler& sampler) {
    return sampler.settings().isRandom() ? sampler.countedGridSet(sampling.exactSamples) : sampler.set(0);
  });
  // Set numbers from the top down are never those of an iteration.
  const auto sampled = cost.evaluate(
      [&](const Sampler& sampler) { return sampler.set(UINT64_MAX - number, Sampler::Extent::WholeImage); });
  return {squaredDistance(exact.scaledGradient),
          squaredDistance(exact.scaledGradient, sampled.scaledGradient), std::abs(exact.row.value())};
}

}  // namespace

bool isStochastic(const GradientSampling& sampling, const CostFunction& cost) {
  return sampling.drawsNewSamples &&
         anySampler(cost, [](const SamplerSettings& settings) { return settings.isRandom(); });
}

bool changesRegion(const GradientSampling& sampling, const CostFunction& cost) {
  return isStochastic(sampling, cost) &&
         anySampler(cost, [](const SamplerSettings& settings) { return settings.regionSize.has_value(); });
}

// A perturbation may push a thin image off its partner. It is then halved, and in the end left out.
void measureNearStart(const LevelProblem& problem, double stepLength, double maxJJ, int number,
                      const std::function<void()>& measure) {
  constexpr int halvings = 4;
  double deviation = maxJJ > GradientPower::tiny ? stepLength / std::sqrt(maxJJ) : 0;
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

GradientPower measureGradients(const GradientSampling& sampling, const LevelProblem& problem, double maxJJ,
                               int measurements) {
  GradientPower power;
  for (int i = 0; i < measurements; ++i) {
    GradientPower one;
    measureNearStart(problem, sampling.stepLength, maxJJ, i,
                     [&] { one = measureGradient(sampling, problem.cost, i); });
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

}  // namespace warpix
