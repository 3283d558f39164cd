#pragma once

#include <vector>

#include "Common/Image/Space.h"

namespace warpix {

// Never a mirror image.
Matrix nearestRotation(const Matrix& matrix, int dimension);

// With the same volume. It is a mirror image if the matrix is.
Matrix nearestSimilarity(const Matrix& matrix, int dimension);

// In the plane through a point with this unit normal.
inline AffineMap reflection(const Vector& normal, const Vector& point) {
  return {Matrix::Identity() - 2 * normal * normal.transpose(), 2 * normal.dot(point) * normal};
}

// A rotation whose columns are the eigenvectors of a symmetric matrix.
Matrix principalAxesOf(const Matrix& symmetric, int dimension);

// Evenly spread over all rotations.
std::vector<Matrix> uniformRotations(int count, int dimension);

// Those that take the axes to axes; in 2-D also two between each of them.
std::vector<Matrix> axisRotations(int dimension);

}  // namespace warpix
