#include "Components/Optimizers/ModeJacobian.h"

#include <numbers>

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Components/Models/Modes.h"

namespace warpix {
namespace {

using Eigen::MatrixXf;

// In pieces of a fixed size, so that the threads change no bit.
MatrixXf productOf(const MatrixXf& left, const MatrixXf& right) {
  constexpr int64_t rowsAtOnce = 256;
  MatrixXf product(left.rows(), right.cols());
  parallelFor(ceilDiv(left.rows(), rowsAtOnce), 1, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin * rowsAtOnce; first < end * rowsAtOnce; first += rowsAtOnce) {
      const int64_t rows = std::min(rowsAtOnce, left.rows() - first);
      product.middleRows(first, rows).noalias() = left.middleRows(first, rows) * right;
    }
  });
  return product;
}

// The change of the amplitudes for each parameter, in the units of modeGradient().
MatrixXf responseOf(const Basis& basis) {
  const Modes& modes = *basis.modes;
  const int64_t columns = std::ssize(basis.start) * modes.block;
  if (!modes.response.empty())
    return Eigen::Map<const MatrixXf>(modes.response.data(), columns, std::ssize(modes.response) / columns)
        .transpose();
  MatrixXf response = MatrixXf::Identity(columns, columns);
  if (modes.normalises) {
    Eigen::VectorXf weights(columns);
    for (int64_t i = 0; i < columns; ++i)
      weights[i] = modes.table[math::FirstAmplitude + i][0] + basis.start[i][0];
    response = (response.colwise() - weights / weights.sum()) / weights.sum();
  }
  return response / modes.shape().perReach;
}

}  // namespace

ModeJacobian::ModeJacobian(const Basis& basis, int dimension, std::span<const math::float4> points)
    : basis_(basis),
      block_(basis.modes->block),
      copies_(!basis.modes->response.empty() && block_ == 1 ? dimension : 1),
      rowsPerPoint_(dimension / copies_) {
  const math::ModeShape shape = basis.modes->shape();
  const int count = math::amplitudeCountOf(&shape);
  MatrixXf ofAmplitudes(std::ssize(points) * rowsPerPoint_, count * block_);
  parallelFor(count, 4, [&](int64_t begin, int64_t end) {
    for (auto mode = static_cast<int>(begin); mode < end; ++mode) {
      for (int64_t row = 0; row < ofAmplitudes.rows(); ++row) {
        const math::float4 force = math::unitVector(static_cast<int>(row % rowsPerPoint_));
        math::float4 own;
        withDimension(dimension, [&](auto dim) {
          own = math::modeGradient(&shape, basis.modes->table.data(), dim, mode, points[row / rowsPerPoint_],
                                   force);
        });
        for (int lane = 0; lane < block_; ++lane) ofAmplitudes(row, mode * block_ + lane) = own[lane];
      }
    }
  });
  matrix_ = productOf(ofAmplitudes, responseOf(basis));
}

JacobianStatistics ModeJacobian::statistics() const {
  MatrixXf scaled = matrix_;
  for (int64_t column = 0; column < scaled.cols(); ++column) scaled.col(column) *= scaleOf(column);
  const int64_t points = scaled.rows() / rowsPerPoint_;
  const MatrixXf covariance = productOf(scaled.transpose(), scaled) / static_cast<float>(points),
                 weighted = productOf(scaled, covariance);
  JacobianStatistics statistics{copies_ * double{covariance.trace()},
                                copies_ * covariance.cast<double>().squaredNorm()};
  for (int64_t first = 0; first < scaled.rows(); first += rowsPerPoint_) {
    const auto phiOf = [&](const MatrixXf& left) {
      const Eigen::MatrixXd own = left.middleRows(first, rowsPerPoint_)
                                      .lazyProduct(scaled.middleRows(first, rowsPerPoint_).transpose())
                                      .cast<double>();
      return copies_ * own.trace() + 2 * std::numbers::sqrt2 * std::sqrt(copies_) * own.norm();
    };
    statistics.maxJJ = std::max(statistics.maxJJ, phiOf(scaled));
    statistics.maxJCJ = std::max(statistics.maxJCJ, phiOf(weighted));
  }
  return statistics;
}

std::vector<double> ModeJacobian::displacementLengths(const Parameters& direction) const {
  MatrixXf steps(matrix_.cols(), copies_);
  for (int64_t column = 0; column < steps.rows(); ++column) {
    for (int copy = 0; copy < copies_; ++copy)
      steps(column, copy) = direction[column / block_][column % block_ + copy] * scaleOf(column);
  }
  const Eigen::MatrixXd moves = productOf(matrix_, steps).cast<double>();
  std::vector<double> lengths;
  for (int64_t first = 0; first < moves.rows(); first += rowsPerPoint_)
    lengths.push_back(moves.middleRows(first, rowsPerPoint_).norm());
  return lengths;
}

math::float4 ModeJacobian::reachOf(int node, int64_t point) const {
  math::float4 lengths{};
  for (int lane = 0; lane < block_ * copies_; ++lane)
    lengths[lane] =
        matrix_.col(node * block_ + lane % block_).segment(point * rowsPerPoint_, rowsPerPoint_).norm();
  return lengths;
}

}  // namespace warpix
