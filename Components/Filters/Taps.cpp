#include "Components/Filters/Taps.h"

#include <cmath>
#include <numeric>

#include "Components/Interpolators/SplinePoles.h"

namespace warpix {
namespace {

double massOf(const std::vector<double>& taps) {
  return 2 * std::accumulate(taps.begin(), taps.end(), 0.0) - taps[0];
}

Taps normalised(const std::vector<double>& weights) {
  const double mass = massOf(weights);
  Taps taps;
  for (const double weight : weights) taps.push_back(static_cast<float>(weight / mass));
  return taps;
}

// exp(-x) I_n(x), by a sum that does not overflow for wide filters.
double scaledBessel(int n, double x) {
  const int steps = 64 + 4 * n + 8 * static_cast<int>(std::sqrt(x));
  double sum = 0;
  for (int i = 0; i < steps; ++i) {
    const double angle = M_PI * (i + 0.5) / steps;
    sum += std::exp(x * (std::cos(angle) - 1)) * std::cos(n * angle);
  }
  return sum / steps;
}

}  // namespace

Taps recursiveGaussianTaps(double sigma) {
  if (sigma <= 0) return {};
  // Beyond this the response holds less than 1e-5 of its mass.
  constexpr double reachInSigmas = 7.75;
  std::vector<double> weights;
  for (int offset = 0; offset <= std::ceil(reachInSigmas * sigma); ++offset) {
    const double z = offset / sigma;
    weights.push_back(
        (1.3530 * std::cos(0.6681 * z) + 1.8151 * std::sin(0.6681 * z)) * std::exp(-1.3932 * z) +
        (-0.3531 * std::cos(2.0787 * z) + 0.0902 * std::sin(2.0787 * z)) * std::exp(-1.3732 * z));
  }
  return normalised(weights);
}

Taps discreteGaussianTaps(double variance) {
  if (variance <= 0) return {};
  std::vector<double> weights{scaledBessel(0, variance)};
  do {
    weights.push_back(scaledBessel(static_cast<int>(weights.size()), variance));
  } while (massOf(weights) < 0.9);
  return normalised(weights);
}

std::vector<double> gaussianSamples(double sigma, double reach) {
  std::vector<double> weights;
  const int64_t radius = std::llround(reach * sigma);
  for (int64_t offset = 0; radius > 0 && offset <= radius; ++offset)
    weights.push_back(std::exp(-0.5 * std::pow(static_cast<double>(offset) / sigma, 2)));
  return weights;
}

Taps sampledGaussianTaps(double sigma) {
  const std::vector<double> weights = gaussianSamples(sigma, 3);
  return weights.empty() ? Taps{} : normalised(weights);
}

Taps splinePrefilterTaps(int order) {
  const std::vector<double> poles = splinePoles(order);
  if (poles.empty()) return {};
  // Each pole z contributes the two-sided response z^|n|; the first is the slowest to fade.
  const int radius = static_cast<int>(std::ceil(std::log(1e-6) / std::log(std::abs(poles[0]))));
  const double second = poles.size() > 1 ? poles[1] : 0;
  std::vector<double> weights(radius + 1);
  for (int offset = 0; offset <= radius; ++offset) {
    for (int n = -radius; n <= radius; ++n) {
      weights[offset] += std::pow(second, std::abs(n)) * std::pow(poles[0], std::abs(offset - n));
    }
  }
  return normalised(weights);
}

}  // namespace warpix
