#include "Components/Metrics/Histogram.h"

#include <algorithm>
#include <array>

#include "Components/Interpolators/SplineMath.h"

namespace warpix {
namespace {

constexpr int mostBins = 2048;

// The Taylor coefficients of a spline's four weights, or of their derivatives.
void fillCubic(int order, int derivative, math::float4* cubic) {
  float factorial = 1;
  for (int power = 0; power < 4; factorial *= static_cast<float>(++power)) {
    std::array<math::float4, math::MaxSplineTaps> weights{};
    math::splineWeights(order, derivative + power, math::float4{}, weights.data());
    cubic[power] = math::weightsAlong(weights.data(), 0, 4) / factorial;
  }
}

}  // namespace

HistogramKeys::HistogramKeys(const ComponentKeys& keys)
    : fixed_(readAxis(keys, "Fixed")), moving_(readAxis(keys, "Moving")) {}

HistogramKeys::Axis HistogramKeys::readAxis(const ComponentKeys& keys, const std::string& side) {
  const int sharedBins = keys.within("NumberOfHistogramBins", 4, mostBins);
  return {keys.withinOr("NumberOf" + side + "HistogramBins", sharedBins, 4, mostBins),
          keys.within(side + "KernelBSplineOrder", 0, 3), keys.within(side + "LimitRangeRatio", 0.0)};
}

math::HistogramAxis HistogramKeys::layOut(const Axis& axis, const ValueRange& range) const {
  math::HistogramAxis laid{};
  const double margin = axis.marginRatio * (range.max - range.min);
  laid.low = static_cast<float>(range.min - margin);
  laid.high = static_cast<float>(range.max + margin);
  const double span = static_cast<double>(laid.high) - laid.low;
  const int padding = axis.order / 2;
  // elastix takes this sliver from the fixed bin count on both axes.
  const double sliver = 0.001 * span / (fixed_.bins - 2 * padding - 1);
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

math::JointHistogram HistogramKeys::layOut(const ValueRange& fixed, const ValueRange& moving) const {
  const int rowLength = moving_.bins + 3;
  return {layOut(fixed_, fixed),
          layOut(moving_, moving),
          static_cast<float>(moving.min),
          static_cast<float>(moving.max),
          rowLength,
          fixed_.bins * rowLength};
}

}  // namespace warpix
