#include "Components/Optimizers/ParameterReach.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "Components/Optimizers/ModeJacobian.h"

namespace warpix {
namespace {

using math::float4;

// A node in reach of a point. Lane by lane, how far a unit of it moves the point; signed for a B-spline.
struct Reach {
  int64_t node;
  float4 lengths;
};

void addLinearReach(const Basis& basis, int dimension, float4 at, int64_t first, std::vector<Reach>& all) {
  math::LinearNodes squares{};
  for (int axis = 0; axis < dimension; ++axis) {
    math::Jet force = math::zeroJet();
    force.value = math::unitVector(axis);
    math::LinearNodes row{};
    math::addLinearForce(&row, dimension, &force, at);
    math::toFormGradient(basis.parametrisation, &basis.start[first], &row);
    for (int node = 0; node < math::LinearNodeCount; ++node)
      squares.nodes[node] += row.nodes[node] * row.nodes[node];
  }
  for (int node = 0; node < math::LinearNodeCount; ++node)
    all.push_back(
        {first + node, eachLane(squares.nodes[node], [](float square) { return std::sqrt(square); })});
}

void addGridReach(const Basis& basis, int dimension, float4 at, int64_t first, float weight,
                  std::vector<Reach>& all) {
  if (!math::isInside(&basis.grid.valid, dimension, at)) return;
  const math::Stencil stencil = math::stencilAt(basis.order, at);
  const math::int4 size = basis.grid.layout.size;
  const float4 lanes{1, 1, dimension > 2 ? 1.0F : 0.0F, 0};
  const auto along = [&](int axis, int tap) {
    return math::stencilWeight(&stencil, dimension, axis, 0, tap);
  };
  for (int k = 0; k <= (dimension > 2 ? basis.order : 0); ++k) {
    for (int j = 0; j <= basis.order; ++j) {
      const int64_t plane = dimension > 2 ? stencil.first[2] + k : 0;
      const int64_t row = first + (plane * size[1] + stencil.first[1] + j) * size[0] + stencil.first[0];
      for (int i = 0; i <= basis.order; ++i)
        all.push_back({row + i, lanes * (weight * along(0, i) * along(1, j) * along(2, k))});
    }
  }
}

using Visitor = std::function<void(std::span<const Reach>)>;

void forEachPointOfModes(const Basis& basis, int dimension, std::span<const float4> points,
                         const Visitor& visit) {
  const ModeJacobian jacobian(basis, dimension, points);
  std::vector<Reach> all(basis.start.size());
  for (int64_t point = 0; point < std::ssize(points); ++point) {
    for (int node = 0; node < std::ssize(all); ++node) all[node] = {node, jacobian.reachOf(node, point)};
    visit(all);
  }
}

void forEachPoint(const Basis& basis, int dimension, std::span<const float4> points, const Visitor& visit) {
  if (basis.modes) return forEachPointOfModes(basis, dimension, points, visit);
  const int64_t nodesPerLayer = std::ssize(basis.start) / (basis.frames.empty() ? 1 : basis.layers.count);
  math::LayerTaps only{};
  only.count = 1;
  only.weights[0] = 1;
  std::vector<Reach> all;
  for (float4 at : points) {
    const math::LayerTaps& taps = basis.frames.empty() ? only : basis.frames[static_cast<size_t>(at[3])];
    at[3] = 0;
    all.clear();
    for (int tap = 0; tap < taps.count; ++tap) {
      const int64_t first = taps.layers[tap] * nodesPerLayer;
      basis.order == 0 ? addLinearReach(basis, dimension, at, first, all)
                       : addGridReach(basis, dimension, at, first, taps.weights[tap], all);
    }
    visit(all);
  }
}

struct Moments {
  float4 sum{}, squares{};
  float count = 0;

  void add(float4 value) {
    sum += value;
    squares += value * value;
    ++count;
  }
  float4 meanSquare() const { return squares / std::max(count, 1.0F); }
  float4 large() const {
    const float4 mean = sum / std::max(count, 1.0F);
    return mean +
           2 * eachLane(meanSquare() - mean * mean, [](float v) { return std::sqrt(std::max(v, 0.0F)); });
  }
};

}  // namespace

Parameters meanSquaredReach(const Basis& basis, int dimension, std::span<const float4> points) {
  std::vector<Moments> moments(basis.start.size());
  forEachPoint(basis, dimension, points, [&](std::span<const Reach> all) {
    for (const Reach& reach : all) moments[reach.node].add(reach.lengths);
  });
  Parameters squares(moments.size());
  std::ranges::transform(moments, squares.begin(), &Moments::meanSquare);
  return squares;
}

Parameters largeMoves(const Basis& basis, int dimension, std::span<const float4> points,
                      const Parameters& gradient, float ownShare) {
  // The squares of a faint image's gradient would underflow.
  float unit = 1e-30F;
  for (const float4 node : gradient) unit = std::max(unit, math::largestLane(math::magnitudes(node)));
  std::vector<Moments> moments(basis.start.size());
  forEachPoint(basis, dimension, points, [&](std::span<const Reach> all) {
    const auto moveOf = [&](const Reach& reach) { return reach.lengths * (gradient[reach.node] / unit); };
    float4 whole{};
    for (const Reach& reach : all) whole += moveOf(reach);
    const float length = std::sqrt(math::sumOfLanes(whole * whole, 4));
    for (const Reach& reach : all) {
      const float4 own = math::magnitudes(moveOf(reach));
      const float rest = basis.order > 0 ? length : math::sumOfLanes(own, 3) / static_cast<float>(dimension);
      moments[reach.node].add(own * ownShare + rest * (1 - ownShare));
    }
  });
  Parameters moves(moments.size());
  std::ranges::transform(moments, moves.begin(), [&](const Moments& own) { return own.large() * unit; });
  return moves;
}

}  // namespace warpix
