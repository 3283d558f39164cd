#include "Components/Starts/PointFit.h"

#include "Components/Starts/Rotations.h"

namespace warpix {
namespace {

// Weighted means, and those of the products around them.
struct Moments {
  Vector fixedMean = Vector::Zero(), movingMean = Vector::Zero();
  Matrix fixedSquares = Matrix::Zero(), movingSquares = Matrix::Zero(), products = Matrix::Zero();

  Moments(const PointFit& points, Eigen::ArrayXd weights) {
    weights /= weights.sum();
    for (Eigen::Index i = 0; i < weights.size(); ++i) {
      fixedMean += weights[i] * points.fixed[i];
      movingMean += weights[i] * points.moving[i];
    }
    for (Eigen::Index i = 0; i < weights.size(); ++i) {
      const Vector from = points.fixed[i] - fixedMean, to = points.moving[i] - movingMean;
      fixedSquares += weights[i] * from * from.transpose();
      movingSquares += weights[i] * to * to.transpose();
      products += weights[i] * to * from.transpose();
    }
  }

  AffineMap leastSquares(LinearKind kind, const Matrix& guess, int dimension) const {
    // Across less than about a tenth of their spread, the points count less than the guess.
    const double weight = 0.005 * fixedSquares.trace();
    const double scale = std::sqrt(movingSquares.trace() / fixedSquares.trace());
    Matrix linear = guess;
    if (kind != LinearKind::Translation && std::isnormal(scale) && weight > 1e-20 * fixedMean.squaredNorm()) {
      linear = nearestRotation(products + scale * weight * nearestRotation(guess, dimension), dimension);
      if (kind != LinearKind::Euler) linear.leftCols(dimension) *= scale;
      // The second pass undoes the first one's pull towards a rotation, which matters for a mirror image.
      for (int pass = 0; pass < 2 && kind == LinearKind::Affine; ++pass)
        linear = (products + weight * linear) * inverseOf(fixedSquares + weight * Matrix::Identity());
    }
    return {linear, movingMean - linear * fixedMean};
  }
};

Eigen::ArrayXd distancesUnder(const AffineMap& map, const PointFit& points) {
  Eigen::ArrayXd distances(std::ssize(points.fixed));
  for (Eigen::Index i = 0; i < distances.size(); ++i)
    distances[i] = (map(points.fixed[i]) - points.moving[i]).norm();
  return distances;
}

}  // namespace

bool PointFit::tellsTurn(double side) const {
  const Matrix squares = Moments(*this, Eigen::ArrayXd::Ones(std::ssize(fixed))).fixedSquares;
  const Matrix axes = principalAxesOf(squares, dimension);
  return std::sqrt((axes.transpose() * squares * axes).diagonal()[dimension - 2]) > side / 16;
}

AffineMap PointFit::fitted(LinearKind kind, const Matrix& guess) const {
  constexpr int rounds = 30;
  Eigen::ArrayXd weights = Eigen::ArrayXd::Ones(std::ssize(fixed));
  AffineMap map;
  for (int round = 0; round < rounds; ++round) {
    map = Moments(*this, weights).leastSquares(kind, guess, dimension);
    const Eigen::ArrayXd distances = distancesUnder(map, *this);
    weights = 1 / (distances + distances.mean() / 20 + 1e-30);
  }
  return map;
}

double PointFit::errorOf(const AffineMap& map) const { return distancesUnder(map, *this).mean(); }

}  // namespace warpix
