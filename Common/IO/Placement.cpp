#include "Common/IO/Placement.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace warpix {

Geometry withPositiveSpacing(Geometry geometry) {
  for (int axis = 0; axis < geometry.dimension; ++axis) {
    if (!(geometry.spacing[axis] < 0)) continue;
    geometry.spacing[axis] = -geometry.spacing[axis];
    for (int row = 0; row < geometry.dimension; ++row) geometry.direction[row][axis] *= -1;
  }
  return geometry;
}

double skewOf(const Geometry& geometry) {
  const auto dot = [&](int axis, int other) {
    double sum = 0;
    for (const PerAxis& row : geometry.direction) sum += row[axis] * row[other];
    return sum;
  };
  double cosine = 0;
  for (int axis = 0; axis < geometry.dimension; ++axis) {
    for (int other = 0; other < axis; ++other)
      cosine = std::max(cosine, std::abs(dot(axis, other)) / std::sqrt(dot(axis, axis) * dot(other, other)));
  }
  return std::asin(std::min(cosine, 1.0)) * 180 / std::numbers::pi;
}

double largestShift(const Geometry& a, const Geometry& b) {
  double largest = 0;
  for (int corner = 0; corner < 1 << a.dimension; ++corner) {
    Region voxel;
    for (int axis = 0; axis < a.dimension; ++axis)
      voxel.start[axis] = (corner >> axis & 1) * (std::max<int64_t>(a.size[axis], 1) - 1);
    const PerAxis from = a.cropped(voxel).origin, to = b.cropped(voxel).origin;
    double square = 0;
    for (int row = 0; row < maxAxes; ++row) square += (to[row] - from[row]) * (to[row] - from[row]);
    if (std::isnan(square)) return INFINITY;
    largest = std::max(largest, square);
  }
  return std::sqrt(largest);
}

bool liesLike(const Geometry& a, const Geometry& b) {
  const double voxel = *std::min_element(a.spacing.begin(), a.spacing.begin() + std::min(a.dimension, 3));
  return largestShift(a, b) < voxel / 10;
}

}  // namespace warpix
