#include <algorithm>
#include <array>

#include "Components/Interpolators/SplineMath.h"
#include "Components/Metrics/Metric.h"
#include "Components/Metrics/MutualInformationMath.h"
#include "Components/Metrics/NativeHistogram.h"
#include "Components/Metrics/NormalizedInformationMath.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {
namespace {

constexpr int mostBins = 2048;

// Of one side of the joint histogram.
struct AxisKeys {
  int bins, order;
  double marginRatio;
};

AxisKeys readAxis(const ComponentKeys& keys, const std::string& side) {
  const int sharedBins = keys.within("NumberOfHistogramBins", 4, mostBins);
  return {keys.withinOr("NumberOf" + side + "HistogramBins", sharedBins, 4, mostBins),
          keys.within(side + "KernelBSplineOrder", 0, 3), keys.within(side + "LimitRangeRatio", 0.0)};
}

// The Taylor coefficients of a spline's four weights, or of their derivatives.
void fillCubic(int order, int derivative, math::float4* cubic) {
  float factorial = 1;
  for (int power = 0; power < 4; factorial *= static_cast<float>(++power)) {
    std::array<math::float4, math::MaxSplineTaps> weights{};
    math::splineWeights(order, derivative + power, math::float4{}, weights.data());
    cubic[power] = math::weightsAlong(weights.data(), 0, 4) / factorial;
  }
}

math::HistogramAxis layOut(const AxisKeys& axis, const ValueRange& range, int fixedBins) {
  math::HistogramAxis laid{};
  const double margin = axis.marginRatio * (range.max - range.min);
  laid.low = static_cast<float>(range.min - margin);
  laid.high = static_cast<float>(range.max + margin);
  const double span = static_cast<double>(laid.high) - laid.low;
  const int padding = axis.order / 2;
  // elastix takes this sliver from the fixed bin count on both axes.
  const double sliver = 0.001 * span / (fixedBins - 2 * padding - 1);
  const double binWidth = std::max((span + 2 * sliver) / (axis.bins - 2 * padding - 1), 1e-10);
  const double centreAtLow = sliver / binWidth + padding;
  // A box has no derivative, so that of the tent stands in.
  const int derivativeOrder = std::max(axis.order, 1);

  fillCubic(axis.order, 0, laid.weights);
  fillCubic(derivativeOrder, 1, laid.derivatives);
  laid.binsPerValue = static_cast<float>(1 / binWidth);
  laid.firstBinAtLow = static_cast<float>(centreAtLow - (axis.order - 1) / 2.0);
  laid.firstDerivativeBinAtLow = static_cast<float>(centreAtLow - (derivativeOrder - 1) / 2.0);
  laid.bins = axis.bins;
  laid.taps = axis.order + 1;
  return laid;
}

Metric histogramMetric(const ComponentKeys& keys, const SampledMetric& formulas) {
  const AxisKeys fixed = readAxis(keys, "Fixed"), moving = readAxis(keys, "Moving");
  const auto within = [formulas, fixed, moving](const ValueRange& fixedRange, const ValueRange& movingRange) {
    const int rowLength = moving.bins + 3;
    SampledMetric metric = formulas;
    metric.native.weigh = weighByTable;
    metric.settings.histogram = {layOut(fixed, fixedRange, fixed.bins),
                                 layOut(moving, movingRange, fixed.bins),
                                 static_cast<float>(movingRange.min),
                                 static_cast<float>(movingRange.max),
                                 rowLength,
                                 fixed.bins * rowLength};
    return metric;
  };
  const auto makeTerm = [within](const TermInputs& inputs) {
    return makeSampledTerm(inputs.backend, within(inputs.fixed, inputs.moving), inputs.setup, inputs.buffers);
  };
  return {.makeTerm = makeTerm, .programs = programsOf(within({}, {}))};
}

}  // namespace

Metric mutualInformationMetric(const ComponentKeys& keys) {
  for (const char* key : {"UseJacobianPreconditioning", "FiniteDifferenceDerivative"}) {
    if (keys.get<bool>(key))
      keys.reject(key, "is not available in warpix. Set it to \"false\" for the ordinary gradient.");
  }
  return histogramMetric(
      keys, {"Components/Metrics/MutualInformationMath.h", nativeFormulasOf<math::MutualInformation>()});
}

Metric normalizedInformationMetric(const ComponentKeys& keys) {
  return histogramMetric(keys, {"Components/Metrics/NormalizedInformationMath.h",
                                nativeFormulasOf<math::NormalizedInformation>()});
}

}  // namespace warpix
