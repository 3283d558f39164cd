#include <cmath>

#include "Common/Compute/SpaceMath.h"
#include "Components/Interpolators/SplinePoles.h"
#include "Components/Models/BSplineGrid.h"
#include "Components/Transforms/SplineTaps.h"

namespace warpix {
namespace {

// A column per node along one axis, holding everything that runs faster than that axis.
using Slab = Eigen::Map<Eigen::MatrixXd>;

struct Stencil {
  std::array<int64_t, 4> nodes{};
  std::array<double, 4> weights{};
};

// elastix evaluates the old grid as a cubic spline whatever its order, and as zero outside its buffer.
std::vector<Stencil> stencilsOf(int64_t oldLength, int64_t newLength, double first, double step) {
  std::vector<Stencil> stencils(newLength);
  for (int64_t node = 0; node < newLength; ++node) {
    const double index = first + step * static_cast<double>(node);
    if (index < -0.5 || index >= static_cast<double>(oldLength) - 0.5) continue;
    const SplineTaps taps = splineTaps(3, index);
    stencils[node].weights = taps.weights;
    for (int tap = 0; tap < 4; ++tap)
      stencils[node].nodes[tap] =
          math::mirrored(static_cast<int>(taps.first + tap), static_cast<int>(oldLength));
  }
  return stencils;
}

void evaluate(const Slab& old, const std::vector<Stencil>& stencils, Slab& slab) {
  for (int64_t node = 0; node < slab.cols(); ++node) {
    const auto& [nodes, weights] = stencils[node];
    slab.col(node) = weights[0] * old.col(nodes[0]) + weights[1] * old.col(nodes[1]) +
                     weights[2] * old.col(nodes[2]) + weights[3] * old.col(nodes[3]);
  }
}

// The causal and anticausal passes for one pole, with a mirror boundary.
void prefilter(Slab& slab, double pole) {
  const int64_t last = slab.cols() - 1;
  if (last == 0) return;
  slab *= (1 - pole) * (1 - 1 / pole);
  double power = pole;
  for (int64_t at = 1; at < 2 * last && std::abs(power) > 1e-17; ++at, power *= pole) {
    slab.col(0) += power * slab.col(at <= last ? at : 2 * last - at);
  }
  slab.col(0) /= 1 - power;
  for (int64_t at = 1; at <= last; ++at) slab.col(at) += pole * slab.col(at - 1);
  slab.col(last) = pole / (pole * pole - 1) * (slab.col(last) + pole * slab.col(last - 1));
  for (int64_t at = last - 1; at >= 0; --at) slab.col(at) = pole * (slab.col(at + 1) - slab.col(at));
}

}  // namespace

DisplacementGrid refineGrid(const DisplacementGrid& coarse, const Geometry& next) {
  DisplacementGrid grid = coarse;
  if (next == coarse.geometry) return grid;
  grid.geometry = next;
  const AffineMap toCoarse = worldToIndex(coarse.geometry).after(indexToWorld(next));
  const std::vector<double> poles = splinePoles(coarse.order);
  int64_t rows = next.dimension;
  for (int axis = 0; axis < next.dimension; rows *= next.size[axis++]) {
    const int64_t oldLength = coarse.geometry.size[axis];
    const int64_t newLength = next.size[axis];
    const auto stencils =
        stencilsOf(oldLength, newLength, toCoarse.offset[axis], toCoarse.linear(axis, axis));
    const int64_t slabs = std::ssize(grid.values) / (rows * oldLength);
    std::vector<double> values(slabs * rows * newLength);
    for (int64_t number = 0; number < slabs; ++number) {
      Slab slab(values.data() + number * rows * newLength, rows, newLength);
      evaluate(Slab(grid.values.data() + number * rows * oldLength, rows, oldLength), stencils, slab);
      for (const double pole : poles) prefilter(slab, pole);
    }
    grid.values = std::move(values);
  }
  return grid;
}

}  // namespace warpix
