// On a series, J is a frame's own Jacobian times the weights w of its layers. So C is the mean over the
// frames of w w' times the frame's own C. The statistics below are exact for a stack, and for a B-spline in
// time if the frames have the same points.

#include <algorithm>

#include "Components/Optimizers/JacobianStatistics.h"

namespace warpix {
namespace {

using math::float4;

std::vector<std::vector<float4>> pointsByFrame(const Basis& basis, std::span<const float4> points) {
  std::vector<std::vector<float4>> byFrame(basis.frames.size());
  for (const float4 point : points)
    byFrame[static_cast<size_t>(point[3])].push_back(float4{point[0], point[1], point[2]});
  return byFrame;
}

int64_t nodesPerLayer(const Basis& basis) { return std::ssize(basis.start) / basis.layers.count; }

Parameters layerOf(const Basis& basis, const Parameters& all, int layer) {
  const auto first = all.begin() + layer * nodesPerLayer(basis);
  return {first, first + nodesPerLayer(basis)};
}

Basis basisOfFrame(const Basis& basis, int dimension, const math::LayerTaps& taps) {
  Basis own{.order = basis.order, .grid = basis.grid, .passiveEdgeWidth = basis.passiveEdgeWidth};
  own.grid.layout.size[dimension] = 1;
  if (basis.order > 0) return own;
  // Near the identity, a matrix changes as its logarithm does.
  if (basis.parametrisation != math::ParametersAreLogarithms) own.parametrisation = basis.parametrisation;
  own.start = layerOf(basis, basis.start, taps.layers[0]);
  own.stepScales = layerOf(basis, basis.stepScales, taps.layers[0]);
  return own;
}

double overlapOf(const math::LayerTaps& a, const math::LayerTaps& b) {
  double sum = 0;
  for (int i = 0; i < a.count; ++i) {
    for (int j = 0; j < b.count; ++j) sum += a.layers[i] == b.layers[j] ? a.weights[i] * b.weights[j] : 0;
  }
  return sum;
}

// elastix counts the components along time of a B-spline, although they never move.
JacobianStatistics withTimeComponents(const JacobianStatistics& spatial, int dimension) {
  const auto phiOfIdentity = [](int axes) { return axes + 2 * std::sqrt(2.0 * axes); };
  const double traces = (dimension + 1.0) / dimension,
               phis = phiOfIdentity(dimension + 1) / phiOfIdentity(dimension);
  return {spatial.traceC * traces, spatial.traceCC * traces, spatial.maxJJ * phis, spatial.maxJCJ * phis};
}

}  // namespace

JacobianStatistics seriesJacobianStatistics(const Basis& basis, int dimension,
                                            std::span<const float4> points) {
  const std::vector<std::vector<float4>> byFrame = pointsByFrame(basis, points);
  const auto shareOf = [&](size_t frame) {
    return static_cast<double>(byFrame[frame].size()) / static_cast<double>(points.size());
  };
  const auto isSame = [](float4 a, float4 b) { return math::allLanes(a == b, 3); };
  JacobianStatistics total, own;
  std::span<const float4> lastPoints;
  for (size_t frame = 0; frame < byFrame.size(); ++frame) {
    if (byFrame[frame].empty()) continue;
    const math::LayerTaps& taps = basis.frames[frame];
    if (basis.order == 0 || !std::ranges::equal(byFrame[frame], lastPoints, isSame))
      own = jacobianStatistics(basisOfFrame(basis, dimension, taps), dimension, byFrame[frame]);
    lastPoints = byFrame[frame];

    double coupling = 0;
    for (size_t other = 0; other < byFrame.size(); ++other)
      coupling += shareOf(other) * std::pow(overlapOf(taps, basis.frames[other]), 2);
    total.traceC += shareOf(frame) * overlapOf(taps, taps) * own.traceC;
    total.traceCC += shareOf(frame) * coupling * own.traceCC;
    total.maxJJ = std::max(total.maxJJ, overlapOf(taps, taps) * own.maxJJ);
    total.maxJCJ = std::max(total.maxJCJ, coupling * own.maxJCJ);
  }
  return basis.layers.kind == Layers::Kind::Stack ? total : withTimeComponents(total, dimension);
}

std::vector<double> seriesDisplacementLengths(const Basis& basis, int dimension,
                                              std::span<const float4> points,
                                              const Parameters& scaledDirection) {
  const std::vector<std::vector<float4>> byFrame = pointsByFrame(basis, points);
  const bool scales = basis.order > 0 && !basis.stepScales.empty();
  std::vector<double> lengths;
  for (size_t frame = 0; frame < byFrame.size(); ++frame) {
    if (byFrame[frame].empty()) continue;
    const math::LayerTaps& taps = basis.frames[frame];
    Parameters direction(nodesPerLayer(basis));
    for (int tap = 0; tap < taps.count; ++tap) {
      for (size_t node = 0, at = taps.layers[tap] * direction.size(); node < direction.size(); ++node, ++at)
        direction[node] +=
            scaledDirection[at] * (scales ? basis.stepScales[at] : math::splat(1)) * taps.weights[tap];
    }
    const std::vector<double> own = displacementLengths(basisOfFrame(basis, dimension, taps), dimension,
                                                        byFrame[frame], std::move(direction));
    lengths.insert(lengths.end(), own.begin(), own.end());
  }
  return lengths;
}

}  // namespace warpix
