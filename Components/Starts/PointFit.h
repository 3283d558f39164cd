#pragma once

#include <span>

#include "Components/Transforms/LinearTransforms.h"

namespace warpix {

// Points of the fixed image and their partners in the moving one. There is at least one pair.
class PointFit {
 public:
  PointFit(std::span<const Vector> fixed, std::span<const Vector> moving, int dimension);

  // Whether they lie so that they tell the whole rotation, in an image with sides of about this length.
  bool tellsTurn(double side) const;

  // The map of this kind with the least squared error. What the points leave open it takes from `guess`.
  AffineMap fitted(LinearKind kind, const Matrix& guess) const;

 private:
  int dimension_;
  Vector fixedMean_ = Vector::Zero(), movingMean_ = Vector::Zero();
  Matrix fixedSquares_ = Matrix::Zero(), movingSquares_ = Matrix::Zero(),
         products_ = Matrix::Zero();  // means
};

}  // namespace warpix
