#include "Common/Image/Space.h"

#include <Eigen/LU>

namespace warpix {

AffineMap AffineMap::after(const AffineMap& first) const {
  return {linear * first.linear, (*this)(first.offset)};
}

AffineMap AffineMap::inverse() const {
  const Matrix back = inverseOf(linear);
  return {back, -(back * offset)};
}

Matrix inverseOf(const Matrix& matrix) { return matrix.inverse(); }
double determinantOf(const Matrix& matrix) { return matrix.determinant(); }

Vector toVector(const Index& index) { return Eigen::Vector4<int64_t>(index.data()).cast<double>(); }

std::vector<Vector> vectorsOf(const std::vector<PerAxis>& points) {
  std::vector<Vector> vectors(points.size());
  std::ranges::transform(points, vectors.begin(), [](const PerAxis& point) { return Vector(point.data()); });
  return vectors;
}

Matrix directionOf(const Geometry& geometry) {
  Matrix direction;
  for (int row = 0; row < spaceAxes; ++row) {
    for (int axis = 0; axis < spaceAxes; ++axis) direction(row, axis) = geometry.direction[row][axis];
  }
  return direction;
}

AffineMap indexToWorld(const Geometry& geometry) {
  return {directionOf(geometry) * Vector(geometry.spacing.data()).asDiagonal(),
          Vector(geometry.origin.data())};
}

AffineMap worldToIndex(const Geometry& geometry) { return indexToWorld(geometry).inverse(); }

Vector centreOf(const Geometry& geometry) {
  return indexToWorld(geometry)((toVector(geometry.size) - Vector::Ones()) / 2);
}

double finestSpacingOf(const Geometry& geometry) {
  return *std::min_element(geometry.spacing.begin(), geometry.spacing.begin() + geometry.dimension);
}

}  // namespace warpix
