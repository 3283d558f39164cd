#pragma once

// Points and linear maps in double, on the host. They always have four entries per axis, like the
// kernels' float4: beyond an image's dimension vectors hold zeros and maps are the identity.

#include <Eigen/Core>
#include <vector>

#include "warpix/Geometry.h"

namespace warpix {

constexpr int spaceAxes = 4;

using Vector = Eigen::Vector4d;
using Matrix = Eigen::Matrix4d;

struct AffineMap {
  Matrix linear = Matrix::Identity();
  Vector offset = Vector::Zero();

  static AffineMap shift(const Vector& by) { return {Matrix::Identity(), by}; }

  Vector operator()(const Vector& point) const { return linear * point + offset; }
  AffineMap after(const AffineMap& first) const;
  AffineMap inverse() const;
};

Matrix inverseOf(const Matrix& matrix);
double determinantOf(const Matrix& matrix);

Vector toVector(const Index& index);
std::vector<Vector> vectorsOf(const std::vector<PerAxis>& points);
// Halves go up, as in ITK.
inline Vector nearestIndex(const Vector& index) { return (index.array() + 0.5).floor(); }
Matrix directionOf(const Geometry& geometry);
AffineMap indexToWorld(const Geometry& geometry);
AffineMap worldToIndex(const Geometry& geometry);
Vector centreOf(const Geometry& geometry);  // in the world
double finestSpacingOf(const Geometry& geometry);

}  // namespace warpix
