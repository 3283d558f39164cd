#include "Components/Optimizers/JacobianStatistics.h"

#include <gtest/gtest.h>

#include "Testing/Unit/Components/Registrations/TestStage.h"

namespace warpix::testing {
namespace {

using Dense = Eigen::MatrixXd;

// The scaled Jacobians of all points, three rows each, by moving one parameter of the host's transform.
Dense denseJacobians(TestStage& stage, const Parameters& points) {
  const Basis& basis = stage.basis;
  const int dimension = stage.inputs.fixed.geometry().dimension;
  const AffineMap toWorld = basis.worldToBasis.inverse();
  Dense jacobians = Dense::Zero(3 * std::ssize(points), 3 * std::ssize(basis.start));
  for (int column = 0; column < jacobians.cols(); ++column) {
    const int node = column / 3, lane = column % 3;
    const float scale = basis.stepScales.empty() ? lane < dimension : basis.stepScales[node][lane];
    for (const float step : {-0x1p-10F, 0x1p-10F}) {
      Parameters moved = basis.start;
      moved[node][lane] += step;
      stage.plan.model->setParameters(moved);
      const auto transform = stage.plan.model->transform();
      for (int i = 0; i < std::ssize(points) && scale != 0; ++i) {
        const Vector mapped = transform->map(toWorld(toVector(points[i])));
        for (int axis = 0; axis < 3; ++axis)
          jacobians(3 * i + axis, column) += mapped[axis] * scale / (2 * step);
      }
    }
  }
  return jacobians;
}

double phi(const Dense& matrix) { return matrix.trace() + 2 * std::sqrt(2.0) * matrix.norm(); }

void expectDenseResults(int dimension, const std::string& entries) {
  SCOPED_TRACE(entries);
  RandomTransforms random(dimension);
  const Geometry fixed = random.geometry(dimension, 8, dimension == 2 ? 24 : 10);
  TestStage stage(nativeBackend(), entries, imagePair(random, fixed));
  Parameters points(12);
  for (math::float4& point : points) point = toFloat4(stage.basis.worldToBasis(random.pointIn(fixed, 0.15)));
  const Parameters direction = stage.displace(1);
  stage.basis.start = stage.displace(2);
  for (math::float4& node : stage.basis.start) node = (node + 1024) - 1024;  // so that steps are exact
  const Dense jacobians = denseJacobians(stage, points);

  // With G = J J' over all points, C = J' J / n has the traces of G / n, and J C J' is G G / n.
  const auto count = static_cast<double>(points.size());
  const Dense gram = jacobians.lazyProduct(jacobians.transpose()), twice = gram.lazyProduct(gram) / count;
  JacobianStatistics wanted{gram.trace() / count, twice.trace() / count};
  Eigen::ArrayXd lengths(points.size());
  for (int i = 0; i < std::ssize(points); ++i) {
    wanted.maxJJ = std::max(wanted.maxJJ, phi(gram.block(3 * i, 3 * i, 3, 3)));
    wanted.maxJCJ = std::max(wanted.maxJCJ, phi(twice.block(3 * i, 3 * i, 3, 3)));
    Eigen::Vector3d moved = Eigen::Vector3d::Zero();
    for (int column = 0; column < jacobians.cols(); ++column)
      moved += jacobians.block<3, 1>(3 * i, column) * direction[column / 3][column % 3];
    lengths[i] = moved.norm();
  }

  const JacobianStatistics got = jacobianStatistics(stage.basis, dimension, points);
  EXPECT_NEAR(got.traceC / wanted.traceC, 1, 2e-4);
  EXPECT_NEAR(got.traceCC / wanted.traceCC, 1, 2e-4);
  EXPECT_NEAR(got.maxJJ / wanted.maxJJ, 1, 2e-4);
  EXPECT_NEAR(got.maxJCJ / wanted.maxJCJ, 1, 2e-4);
  const double large = lengths.mean() + 2 * std::sqrt((lengths - lengths.mean()).square().mean());
  EXPECT_NEAR(largeDisplacement(stage.basis, dimension, points, direction) / large, 1, 1e-4);
}

TEST(JacobianStatistics, OfLinearTransformsMatchADenseComputation) {
  for (const int dimension : {2, 3}) {
    for (const std::string name : {"Translation", "Euler", "Affine"})
      expectDenseResults(dimension, "(Transform " + name + "Transform)");
  }
}

TEST(JacobianStatistics, OfSplinesMatchADenseComputation) {
  const std::string spline = "(Transform BSplineTransform) ";
  for (const int dimension : {2, 3}) {
    for (const int order : {1, 2, 3})
      expectDenseResults(dimension, spline + fmt::format("(BSplineTransformSplineOrder {})", order));
    expectDenseResults(dimension, spline + "(PassiveEdgeWidth 1)");
  }
}

TEST(JacobianStatistics, TakeEveryVoxelIfMorePointsAreAskedFor) {
  RandomTransforms random(1);
  const Geometry fixed = random.geometry(2);
  TestStage stage(nativeBackend(), "", imagePair(random, fixed));
  EXPECT_EQ(std::ssize(stage.level->problem().gridPoints(1'000'000'000)), fixed.voxelCount());
}

}  // namespace
}  // namespace warpix::testing
