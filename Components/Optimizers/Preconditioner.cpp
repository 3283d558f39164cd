// A factor is the step length over how far the gradient moves the image. At an optimum that is only noise or
// rounding, and the step would throw the image far off, so the gradient nearby bounds the factors too.

#include "Components/Optimizers/Preconditioner.h"

#include <algorithm>
#include <cmath>

#include "Components/Optimizers/GradientPower.h"
#include "Components/Optimizers/ParameterReach.h"

namespace warpix {
namespace {

using math::float4;

float largestOf(const Parameters& values) {
  float largest = 0;
  for (const float4 node : values) largest = std::max(largest, math::largestLane(math::magnitudes(node)));
  return largest;
}

class Estimate {
 public:
  Estimate(const PreconditionerKeys& keys, const LevelProblem& problem)
      : keys_(keys),
        problem_(problem),
        basis_(problem.basis),
        points_(problem.gridPoints(keys.jacobianPoints > 0
                                       ? keys.jacobianPoints
                                       : std::max<int64_t>(5000, 2 * basis_.parameterCount))),
        maxJJ_(jacobianStatistics(basis_, problem.dimension, points_).maxJJ),
        gradient_(measureGradient()) {}

  Preconditioner run() {
    Parameters factors = keys_.isJacobi ? byJacobian() : byDisplacements();
    basis_.order == 0 ? boundByCurvature(factors) : boundByStiffestMode(factors);
    problem_.cost.stepper().setParameters(basis_.start);
    return {std::move(factors), maxJJ_};
  }

 private:
  Parameters measureGradient() const {
    const int64_t count =
        keys_.gradientSamples > 0 ? keys_.gradientSamples : std::max<int64_t>(1000, basis_.parameterCount);
    return problem_.cost
        .evaluate([&](const Sampler& sampler) {
          const bool hasMore = sampler.settings().isRandom() && sampler.settings().count >= count;
          return hasMore || !sampler.settings().isRandom() ? sampler.set(0, Sampler::Extent::WholeImage)
                                                           : sampler.countedGridSet(count);
        })
        .scaledGradient;
  }

  Parameters gradientNearby() const {
    Parameters gradient;
    measureNearStart(problem_, keys_.stepLength, maxJJ_, 0, [&] { gradient = measureGradient(); });
    return gradient;
  }

  // Their inverses. A B-spline's stay within the condition number of each other.
  Parameters factorsOf(Parameters divisors, float numerator, float least = 0) const {
    if (basis_.order > 0) least = std::max(least, largestOf(divisors) / keys_.conditionNumber);
    for (size_t node = 0; node < divisors.size(); ++node) {
      divisors[node] = basis_.stepScales[node] * eachLane(divisors[node], [&](float divisor) {
                         divisor = std::max(divisor, least);
                         return divisor > 0 ? std::min(numerator / divisor, 1e30F) : 0;
                       });
    }
    return divisors;
  }

  Parameters byDisplacements() const {
    const auto movesOf = [&](const Parameters& gradient) {
      return largeMoves(basis_, problem_.dimension, points_, gradient, keys_.ownShare);
    };
    const Parameters moves = movesOf(gradient_);
    const float least =
        basis_.order > 0 ? largestOf(movesOf(gradientNearby())) - 2 * largestOf(moves) : 1e-30F;
    return factorsOf(moves, static_cast<float>(keys_.stepLength), least);
  }

  // The geometry gives the ratios, and the first step's length their common factor.
  Parameters byJacobian() const {
    Parameters factors = factorsOf(meanSquaredReach(basis_, problem_.dimension, points_), 1);
    const auto moveOf = [&](Parameters gradient) {
      for (size_t node = 0; node < factors.size(); ++node) gradient[node] *= factors[node];
      return largeDisplacement(basis_, problem_.dimension, points_, gradient);
    };
    const double atStart = moveOf(gradient_),
                 move = std::max(atStart, moveOf(gradientNearby()) - 2 * atStart);
    for (float4& node : factors) node *= static_cast<float>(move > 0 ? keys_.stepLength / move : 0);
    return factors;
  }

  // No parameter of a linear transform gets more than Newton's step along it.
  void boundByCurvature(Parameters& factors) const {
    const Parameters reach = meanSquaredReach(basis_, problem_.dimension, points_);
    for (int slot = 0; slot < 4 * math::LinearNodeCount; ++slot) {
      const int lane = slot % 4;
      if (basis_.stepScales[slot / 4][lane] == 0) continue;
      // The frames of a stack take turns in direction, since their common motion changes nothing.
      Parameters moved = basis_.start;
      float length = static_cast<float>(keys_.stepLength);
      for (size_t node = slot / 4; node < moved.size(); node += math::LinearNodeCount, length = -length)
        moved[node][lane] += reach[node][lane] > 0 ? length / std::sqrt(reach[node][lane]) : 0;
      const std::optional<Parameters> gradient = gradientAt(moved);
      for (size_t node = slot / 4; node < moved.size(); node += math::LinearNodeCount) {
        const float change = gradient ? std::abs((*gradient)[node][lane] - gradient_[node][lane]) : 0;
        const float move = std::abs(moved[node][lane] - basis_.start[node][lane]);
        // A parameter that changes nothing, or loses the overlap within a step, stays.
        factors[node][lane] = change > 0 ? std::min(+factors[node][lane], move / change) : 0;
      }
    }
  }

  // Steps diverge if the factors times the Hessian have an eigenvalue above 2. Power iteration finds it.
  void boundByStiffestMode(Parameters& factors) const {
    constexpr int rounds = 4;
    constexpr float mostGrowth = 1.5F;
    Parameters mode = gradient_, moved(mode.size());
    for (size_t node = 0; node < mode.size(); ++node) mode[node] *= factors[node];
    float growth = 0;
    for (int round = 0; round < rounds && largestOf(mode) > 0; ++round) {
      const float largest = largestOf(mode);
      // A unit of a B-spline's node moves the image about as far, and that of a weight any distance.
      const double reach =
          basis_.modes ? largeDisplacement(basis_, problem_.dimension, points_, mode) / largest : 1;
      const auto length = static_cast<float>(keys_.stepLength / 2 / std::max(reach, 1e-6));
      for (size_t node = 0; node < mode.size(); ++node)
        moved[node] = basis_.start[node] - mode[node] / largest * length;
      const std::optional<Parameters> gradient = gradientAt(moved);
      if (!gradient) break;
      for (size_t node = 0; node < mode.size(); ++node)
        mode[node] = (gradient_[node] - (*gradient)[node]) * factors[node];
      growth = largestOf(mode) / length;
    }
    for (float4& node : factors) node /= std::max(1.0F, growth / mostGrowth);
  }

  std::optional<Parameters> gradientAt(const Parameters& parameters) const try {
    problem_.cost.stepper().setParameters(parameters);
    return measureGradient();
  } catch (const UnusableMetric&) {
    return std::nullopt;
  }

  const PreconditionerKeys& keys_;
  const LevelProblem& problem_;
  const Basis& basis_;
  std::vector<float4> points_;
  double maxJJ_;
  Parameters gradient_;  // at the start
};

}  // namespace

Preconditioner estimatePreconditioner(const PreconditionerKeys& keys, const LevelProblem& problem) {
  return Estimate(keys, problem).run();
}

}  // namespace warpix
