#include "Components/Starts/PointFit.h"

#include "Components/Starts/Rotations.h"

namespace warpix {
namespace {

// Of the points' variance. Across less than about a tenth of their spread, they count less than a guess.
constexpr double guessWeight = 0.005;

}  // namespace

PointFit::PointFit(std::span<const Vector> fixed, std::span<const Vector> moving, int dimension)
    : dimension_(dimension) {
  const auto count = static_cast<double>(fixed.size());
  for (size_t i = 0; i < fixed.size(); ++i) {
    fixedMean_ += fixed[i] / count;
    movingMean_ += moving[i] / count;
  }
  for (size_t i = 0; i < fixed.size(); ++i) {
    const Vector from = fixed[i] - fixedMean_, to = moving[i] - movingMean_;
    fixedSquares_ += from * from.transpose() / count;
    movingSquares_ += to * to.transpose() / count;
    products_ += to * from.transpose() / count;
  }
}

bool PointFit::tellsTurn(double side) const {
  const Matrix axes = principalAxesOf(fixedSquares_, dimension_);
  const Vector variances = (axes.transpose() * fixedSquares_ * axes).diagonal();
  return std::sqrt(variances[dimension_ - 2]) > side / 30;
}

AffineMap PointFit::fitted(LinearKind kind, const Matrix& guess) const {
  Matrix linear = guess;
  const double scale = std::sqrt(movingSquares_.trace() / fixedSquares_.trace());
  const double weight = guessWeight * fixedSquares_.trace();
  if (kind != LinearKind::Translation && std::isnormal(scale) && weight > 1e-20 * fixedMean_.squaredNorm()) {
    linear = nearestRotation(products_ + scale * weight * nearestRotation(guess, dimension_), dimension_);
    if (kind != LinearKind::Euler) linear.leftCols(dimension_) *= scale;
    if (kind == LinearKind::Affine)
      linear = (products_ + weight * linear) * inverseOf(fixedSquares_ + weight * Matrix::Identity());
  }
  return {linear, movingMean_ - linear * fixedMean_};
}

}  // namespace warpix
