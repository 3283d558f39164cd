#include "Components/Metrics/Meshes/ShapeModes.h"

#include <optional>

#include "Components/Metrics/Series/Spectrum.h"

namespace warpix {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// A model from a few dozen shapes has as few modes, however many its points. So this looks for a few
// orthonormal columns that span the matrix, by Gram and Schmidt's method with pivots.
std::optional<MatrixXd> narrowRangeOf(MatrixXd rest, double negligible) {
  MatrixXd range(rest.rows(), std::min<Eigen::Index>(rest.rows() / 4, 256));
  VectorXd squares = rest.colwise().squaredNorm();
  for (Eigen::Index found = 0; found < range.cols(); ++found) {
    if (squares.sum() <= negligible * negligible) return range.leftCols(found);
    Eigen::Index pivot = 0;
    squares.maxCoeff(&pivot);
    VectorXd axis = rest.col(pivot);
    for (Eigen::Index before = 0; before < found; ++before)
      axis -= range.col(before).dot(axis) * range.col(before);
    axis.normalize();
    range.col(found) = axis;
    parallelFor(rest.cols(), 64, [&](int64_t begin, int64_t end) {
      for (int64_t column = begin; column < end; ++column) {
        rest.col(column) -= axis.dot(rest.col(column)) * axis;
        squares[column] = rest.col(column).squaredNorm();
      }
    });
  }
  return std::nullopt;
}

ShapeModes allModesOf(const MatrixXd& matrix) {
  const auto size = static_cast<int>(matrix.rows());
  const double unit = matrix.cwiseAbs().maxCoeff();
  PanelMatrix<double> scaled(size, size);
  for (int row = 0; row < size; ++row) VectorXd::Map(scaled.row(row), size) = matrix.col(row) / unit;
  const Spectrum spectrum = spectrumOf(std::move(scaled), size);
  ShapeModes modes{VectorXd::Map(spectrum.values.data(), size) * unit, MatrixXd(size, size)};
  for (int mode = 0; mode < size; ++mode)
    modes.vectors.col(mode) = Eigen::VectorXf::Map(spectrum.vectors.row(mode), size).cast<double>();
  return modes;
}

}  // namespace

ShapeModes modesOf(const MatrixXd& covariance, double negligible) {
  if (covariance.norm() <= negligible) return {VectorXd(0), MatrixXd(covariance.rows(), 0)};
  const std::optional<MatrixXd> range = narrowRangeOf(covariance, negligible);
  if (!range) return allModesOf(covariance);
  const MatrixXd mapped = covariance * *range, small = MatrixXd(range->transpose()) * mapped;
  ShapeModes modes = allModesOf((small + small.transpose()) / 2);
  modes.vectors = MatrixXd(*range * modes.vectors);
  return modes;
}

}  // namespace warpix
