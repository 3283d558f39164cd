#include "Components/Optimizers/JacobianStatistics.h"

#include <numbers>

#include "Common/Specialise.h"

namespace warpix {
namespace {

using math::float4;

constexpr int linearLanes = 4 * math::LinearNodeCount;
using LinearJacobian = Eigen::Matrix<double, 3, linearLanes>;

// Row c is the gradient that a unit pull along axis c gives.
LinearJacobian scaledLinearJacobian(const Basis& basis, int dimension, float4 at) {
  LinearJacobian jacobian = LinearJacobian::Zero();
  for (int axis = 0; axis < dimension; ++axis) {
    math::Jet pull = math::zeroJet();
    pull.value = math::unitVector(axis);
    math::LinearNodes row{};
    math::addLinearPull(&row, dimension, &pull, at);
    math::toParameterGradient(basis.parametrisation, basis.start.data(), &row);
    for (int i = 0; i < linearLanes; ++i)
      jacobian(axis, i) = row.nodes[i / 4][i % 4] * basis.stepScales[i / 4][i % 4];
  }
  return jacobian;
}

double phi(const Eigen::Matrix3d& matrix) { return matrix.trace() + 2 * std::numbers::sqrt2 * matrix.norm(); }

JacobianStatistics linearJacobianStatistics(const Basis& basis, int dimension,
                                            std::span<const float4> points) {
  std::vector<LinearJacobian> jacobians;
  Eigen::Matrix<double, linearLanes, linearLanes> covariance = decltype(covariance)::Zero();
  for (const float4 point : points) {
    const LinearJacobian& jacobian = jacobians.emplace_back(scaledLinearJacobian(basis, dimension, point));
    covariance += jacobian.transpose().lazyProduct(jacobian);
  }
  covariance /= static_cast<double>(points.size());
  JacobianStatistics statistics{covariance.trace(), covariance.squaredNorm()};
  for (const LinearJacobian& jacobian : jacobians) {
    const LinearJacobian weighted = jacobian.lazyProduct(covariance);
    statistics.maxJJ = std::max(statistics.maxJJ, phi(jacobian.lazyProduct(jacobian.transpose())));
    statistics.maxJCJ = std::max(statistics.maxJCJ, phi(weighted.lazyProduct(jacobian.transpose())));
  }
  return statistics;
}

std::vector<double> displacementLengths(const Basis& basis, int dimension, std::span<const float4> points,
                                        Parameters direction) {
  std::vector<double> lengths;
  if (basis.order == 0) {
    Eigen::Matrix<double, linearLanes, 1> flat;
    for (int i = 0; i < linearLanes; ++i) flat[i] = direction[i / 4][i % 4];
    for (const float4 point : points)
      lengths.push_back(scaledLinearJacobian(basis, dimension, point).lazyProduct(flat).norm());
    return lengths;
  }
  for (size_t node = 0; node < basis.stepScales.size(); ++node) direction[node] *= basis.stepScales[node];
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

}  // namespace

JacobianStatistics jacobianStatistics(const Basis& basis, int dimension, std::span<const float4> points) {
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
