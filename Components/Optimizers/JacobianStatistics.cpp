#include "Components/Optimizers/JacobianStatistics.h"

#include <numbers>

#include "Common/Base/Specialise.h"
#include "Components/Metrics/SlidingTerm.h"
#include "Components/Optimizers/ModeJacobian.h"

namespace warpix {
namespace {

using math::float4;

constexpr int linearLanes = 4 * math::LinearNodeCount;
using LinearJacobian = Eigen::Matrix<double, 3, linearLanes>;

// Row c is the gradient that a unit force along axis c gives.
LinearJacobian scaledLinearJacobian(const Basis& basis, int dimension, float4 at) {
  LinearJacobian jacobian = LinearJacobian::Zero();
  for (int axis = 0; axis < dimension; ++axis) {
    math::Jet force = math::zeroJet();
    force.value = math::unitVector(axis);
    math::LinearNodes row{};
    math::addLinearForce(&row, dimension, &force, at);
    math::toFormGradient(basis.parametrisation, basis.start.data(), &row);
    for (int i = 0; i < linearLanes; ++i)
      jacobian(axis, i) = row.nodes[i / 4][i % 4] * basis.stepScales[i / 4][i % 4];
  }
  return jacobian;
}

double phi(const Eigen::Matrix3d& matrix) { return matrix.trace() + 2 * std::numbers::sqrt2 * matrix.norm(); }

// The Jacobian is linear in p = (x, y, z, 1), so products of it are quadratic forms in p.
JacobianStatistics linearJacobianStatistics(const Basis& basis, int dimension,
                                            std::span<const float4> points) {
  Eigen::Matrix<double, 12, linearLanes> factors;  // three rows for each entry of p
  const LinearJacobian atCentre = scaledLinearJacobian(basis, dimension, float4{});
  for (Eigen::Index a = 0; a < 3; ++a)
    factors.middleRows<3>(3 * a) =
        scaledLinearJacobian(basis, dimension, math::unitVector(static_cast<int>(a))) - atCentre;
  factors.bottomRows<3>() = atCentre;
  const auto extended = [&](float4 point) {
    return Eigen::Vector4d(point[0], point[1], dimension > 2 ? point[2] : 0, 1);
  };

  Eigen::Matrix4d moments = Eigen::Matrix4d::Zero();
  for (const float4 point : points) moments += extended(point) * extended(point).transpose();
  using Form = Eigen::Matrix<double, 12, 12>;
  const Form plain = factors.lazyProduct(factors.transpose());
  Form covariance = Form::Zero();  // C = factors' covariance factors
  for (int i = 0; i < 12; ++i) {
    for (int j = i % 3; j < 12; j += 3)
      covariance(i, j) = moments(i / 3, j / 3) / static_cast<double>(points.size());
  }
  const Form mixed = plain.lazyProduct(covariance), weighted = mixed.lazyProduct(plain);

  JacobianStatistics statistics{mixed.trace(), mixed.cwiseProduct(mixed.transpose()).sum()};
  for (const float4 point : points) {
    const Eigen::Vector4d p = extended(point);
    const auto phiOf = [&](const Form& form) {
      Eigen::Matrix<double, 12, 3> half = form.rightCols<3>();
      for (Eigen::Index a = 0; a < 3; ++a) half += form.middleCols<3>(3 * a) * p[a];
      Eigen::Matrix3d whole = half.bottomRows<3>();
      for (Eigen::Index a = 0; a < 3; ++a) whole += half.middleRows<3>(3 * a) * p[a];
      return phi(whole);
    };
    statistics.maxJJ = std::max(statistics.maxJJ, phiOf(plain));
    statistics.maxJCJ = std::max(statistics.maxJCJ, phiOf(weighted));
  }
  return statistics;
}

}  // namespace

std::vector<double> displacementLengths(const Basis& basis, int dimension, std::span<const float4> points,
                                        Parameters direction) {
  if (!basis.frames.empty()) return seriesDisplacementLengths(basis, dimension, points, direction);
  if (basis.modes) return ModeJacobian(basis, dimension, points).displacementLengths(direction);
  std::vector<double> lengths;
  if (basis.order == 0) {
    Eigen::Matrix<double, linearLanes, 1> flat;
    for (int i = 0; i < linearLanes; ++i) flat[i] = direction[i / 4][i % 4];
    for (const float4 point : points)
      lengths.push_back(scaledLinearJacobian(basis, dimension, point).lazyProduct(flat).norm());
    return lengths;
  }
  for (size_t node = 0; node < basis.stepScales.size(); ++node) direction[node] *= basis.stepScales[node];
  if (basis.sliding) direction = splineNodesOf(*basis.sliding, direction);
  withDimension(dimension, [&](auto dim) {
    withConstant<1, 3>(basis.order, [&](auto order) {
      for (const float4 point : points) {
        const float4 moved = math::gridJet(direction.data(), &basis.grid, dim, order, point).value;
        lengths.push_back(std::hypot<double>(moved[0], moved[1], moved[2]));
      }
    });
  });
  return lengths;
}

JacobianStatistics jacobianStatistics(const Basis& basis, int dimension, std::span<const float4> points) {
  if (!basis.frames.empty()) return seriesJacobianStatistics(basis, dimension, points);
  if (basis.modes) return ModeJacobian(basis, dimension, points).statistics();
  return basis.order == 0 ? linearJacobianStatistics(basis, dimension, points)
                          : gridJacobianStatistics(basis, dimension, points);
}

double largeDisplacement(const Basis& basis, int dimension, std::span<const float4> points,
                         const Parameters& scaledDirection) {
  double sum = 0, squares = 0;
  for (const double length : displacementLengths(basis, dimension, points, scaledDirection)) {
    sum += length;
    squares += length * length;
  }
  const auto count = static_cast<double>(points.size());
  const double mean = sum / count;
  return mean + 2 * std::sqrt(std::max(squares / count - mean * mean, 0.0));
}

}  // namespace warpix
