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

void setStep(Geometry& geometry, int axis, const PerAxis& step) {
  double square = 0;
  for (const double part : step) square += part * part;
  geometry.spacing[axis] = std::sqrt(square);
  for (int row = 0; row < maxAxes; ++row)
    geometry.direction[row][axis] = step[row] / geometry.spacing[axis] + 0.0;
}

Geometry withScaledWorld(Geometry geometry, const PerAxis& factors) {
  for (int axis = 0; axis < geometry.dimension; ++axis) {
    geometry.origin[axis] = geometry.origin[axis] * factors[axis] + 0.0;  // adding zero drops the sign of -0
    double square = 0, scaledSquare = 0, first = 0;
    bool isEven = true;
    for (int row = 0; row < geometry.dimension; ++row) {
      const double part = geometry.direction[row][axis], factor = std::abs(factors[row]);
      if (part == 0) continue;
      square += part * part;
      scaledSquare += part * part * factor * factor;
      if (first == 0) first = factor;
      isEven = isEven && factor == first;
    }
    // An axis that is scaled evenly keeps its direction to the last bit.
    const double stretch = isEven ? first : std::sqrt(scaledSquare / square);
    geometry.spacing[axis] *= stretch;
    for (int row = 0; row < geometry.dimension; ++row)
      geometry.direction[row][axis] = geometry.direction[row][axis] * (factors[row] / stretch) + 0.0;
  }
  return geometry;
}

Geometry withScaledSpace(const Geometry& geometry, double factor) {
  return withScaledWorld(geometry, {factor, factor, factor, 1, 1});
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

bool coincide(const Geometry& a, const Geometry& b) {
  constexpr double rounding = 1e-6;
  for (int axis = 0; axis < a.dimension; ++axis) {
    const double step = a.spacing[axis], origin = a.origin[axis];
    if (std::abs(b.spacing[axis] - step) > rounding * step) return false;
    if (std::abs(b.origin[axis] - origin) > rounding * (step + std::abs(origin))) return false;
    for (int row = 0; row < a.dimension; ++row) {
      if (std::abs(b.direction[row][axis] - a.direction[row][axis]) > rounding) return false;
    }
  }
  return true;
}

}  // namespace warpix
