// The three 2D-3D metrics: from the totals of ComparisonMath.h to a value.

#include "Components/Metrics/Projected/ProjectedTerm.h"

namespace warpix {
namespace {

using Factors = std::vector<math::float4>;
using Measure = ProjectedMetric::Measure;

Measure correlateGradients(Comparer& comparer, const Buffer& /*anySheet*/, Vector& /*carried*/) {
  return [&comparer](const Buffer& sheets, size_t count) {
    const Comparer::Gradients& fixed = comparer.gradients();
    std::vector<double> values;
    for (const Vector& sums : comparer.run(math::CorrelatesGradients, sheets, Factors(count))) {
      const double squares = (sums[1] - sums.tail<2>().squaredNorm() / fixed.count) * fixed.variance.sum();
      values.push_back(squares <= 0 ? 0 : -sums[0] / std::sqrt(squares * fixed.count));
    }
    return values;
  };
}

// The projection's gradients are scaled to rise as steeply as the fixed image's. As in elastix, that is the
// steepest of all levels so far.
Measure subtractGradients(Comparer& comparer, const Buffer& /*anySheet*/, Vector& carried) {
  carried = carried.cwiseMax(comparer.gradients().steepest);
  return [&comparer, fixed = carried](const Buffer& sheets, size_t count) {
    Factors factors(count);
    const std::vector<Vector> steepest = comparer.run(math::FindsSteepest, sheets, factors);
    for (size_t i = 0; i < count; ++i) {
      for (int axis = 0; axis < 2; ++axis)
        factors[i][axis] = steepest[i][axis] == 0 ? 0 : static_cast<float>(fixed[axis] / steepest[i][axis]);
    }
    std::vector<double> values;
    for (const Vector& sums :
         comparer.run(math::SubtractsGradients, sheets, factors, comparer.gradients().variance))
      values.push_back(-sums[0]);
    return values;
  };
}

// How much more pattern is left in the difference than the fixed image has.
Measure measurePattern(Comparer& comparer, const Buffer& anySheet, double sigma, bool triesFactors) {
  const auto patternsAt = [&comparer, sigma](const Buffer& sheets, size_t count, float factor) {
    return comparer.run(math::MeasuresPattern, sheets, Factors(count, math::splat(factor)),
                        Vector::Constant(sigma * sigma));
  };
  return [=, fixed = patternsAt(anySheet, 1, 0).front()[0]](const Buffer& sheets, size_t count) {
    // elastix tries the tenths from 0 to 0.9, of which the first gives the value 0.
    std::vector<double> values(count, triesFactors ? 0 : INFINITY);
    for (int tenths = triesFactors ? 1 : 10; tenths <= (triesFactors ? 9 : 10); ++tenths) {
      const std::vector<Vector> sums = patternsAt(sheets, count, static_cast<float>(tenths) / 10);
      for (size_t i = 0; i < count; ++i) values[i] = std::min(sums[i][0] - fixed, values[i]);
    }
    return values;
  };
}

}  // namespace

Metric gradientCorrelationMetric(const ComponentKeys& /*keys*/) {
  return metricOf({.prepare = correlateGradients, .centresGradients = true});
}

Metric gradientDifferenceMetric(const ComponentKeys& /*keys*/) {
  return metricOf({.prepare = subtractGradients, .rescales = true});
}

Metric patternIntensityMetric(const ComponentKeys& keys) {
  const auto prepare = [sigma = keys.within("Sigma", 1e-15, 1e15),
                        triesFactors = keys.get<bool>("OptimizeNormalizationFactor")](
                           Comparer& comparer, const Buffer& anySheet, Vector& /*carried*/) {
    return measurePattern(comparer, anySheet, sigma, triesFactors);
  };
  return metricOf({.prepare = prepare, .margin = math::PatternRadius, .rescales = true});
}

}  // namespace warpix
