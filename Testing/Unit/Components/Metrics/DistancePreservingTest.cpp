// DistancePreservingRigidityPenalty, against its definition in double and finite differences of that.

#include "Testing/Support/TestBackends.h"
#include "Testing/Unit/Components/Metrics/MetricTesting.h"

namespace warpix::testing {
namespace {

const std::string penalty = "(Metric DistancePreservingRigidityPenalty) (SegmentedImageName bodies) ";

// Labels 0, 1, 2 and 6 at random, on the world's axes around the fixed image. The first axis runs backwards.
// The lattice's arithmetic is exact on this grid.
ReferenceImage bodiesOver(const Geometry& fixed) {
  RandomTransforms random(3);
  Geometry grid{.dimension = fixed.dimension};
  grid.direction[0][0] = -1;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    grid.size[axis] = 17 - 3 * axis;
    grid.spacing[axis] =
        std::ldexp(1, std::ilogb(fixed.spacing[0] * static_cast<double>(fixed.size[0]) / 16) + axis % 2);
  }
  const Vector origin = (centreOf(fixed) - centreOf(grid)).array().round();
  std::copy_n(origin.data(), grid.dimension, grid.origin.begin());
  return {grid, [&](const Vector& /*index*/) { return std::array{0, 1, 2, 6}.at(random.integer(0, 3)); }};
}

// The lattice takes every second voxel along x.
double definition(const ReferenceImage& bodies, const TransformChain& chain) {
  struct Point {
    Vector cell, place, mapped;
    double label;
  };
  std::vector<Point> points;
  for (int64_t voxel = 0; voxel < std::ssize(bodies.values); ++voxel) {
    const Vector index = bodies.indexOf(voxel), place = indexToWorld(bodies.geometry)(index);
    const auto x = static_cast<int64_t>(index.x());
    if (bodies.values[voxel] == 0 || x % 2 != 0 || x / 2 >= bodies.geometry.size[0] / 2) continue;
    points.push_back(
        {index.cwiseQuotient(Vector(2, 1, 1, 1)), place, chain.map(place), bodies.values[voxel]});
  }
  double total = 0;
  for (const Point& own : points) {
    double sum = 0, count = 0;
    for (const Point& other : points) {
      if (other.label != own.label || (other.cell - own.cell).cwiseAbs().maxCoeff() > 1) continue;
      sum += std::pow((other.mapped - own.mapped).squaredNorm() - (other.place - own.place).squaredNorm(), 2);
      ++count;
    }
    if (own.label < 6) total += sum / count;
  }
  return total / static_cast<double>(points.size());
}

class DistancePreserving : public OnBothBackends {
 protected:
  static void check(const std::string& entries, int dimension, int extras) {
    SCOPED_TRACE(entries);
    StageInputs inputs = sceneOf(entries.size(), dimension, extras);
    const ReferenceImage bodies = bodiesOver(inputs.fixed.geometry());
    inputs.namedImages = {{"bodies", bodies.toImage()}};
    TestStage stage(backend(), penalty + "(PenaltyGridSpacingInVoxels 2 1 1) " + entries, inputs);
    const Parameters parameters = stage.displace(1);
    const auto [row, gradient] = stage.evaluate();
    const ValueNear valueNear = [&](const std::shared_ptr<const TransformBase>& transform) {
      return definition(bodies, stage.inputs.initial.then(transform, stage.inputs.combination));
    };
    const double value = valueNear(stage.plan.model->transform());
    EXPECT_NEAR(row.value(), value, 5e-5 * value);
    expectDerivatives(stage, valueNear, parameters, gradient, 1);
  }
};
WARPIX_ON_BOTH_BACKENDS(DistancePreserving);

TEST_P(DistancePreserving, HasItsDefinitionsValueAndDerivative) {
  check("(Transform BSplineTransform)", 3, SplineChain | LinearChain);
  if (GetParam() != BackendKind::Native) return;
  check("(Transform BSplineTransform) (BSplineTransformSplineOrder 2)", 2, Masks);
  check("(Transform BSplineTransform) (HowToCombineTransforms Add)", 3, SplineChain | LinearChain);
}

}  // namespace
}  // namespace warpix::testing
