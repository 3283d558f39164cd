#include "Components/Transforms/GridKeys.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace warpix {
namespace {

constexpr double maxPoints = 1e15;  // beyond any image, and byte counts still fit 64 bits

Index readSize(const ParameterMap& keys, const std::string& key, int dimension) {
  const std::optional<Vector> lengths = findVector(keys, key, dimension);
  if (!lengths) keys.reject(key, "is missing; give the number of points along each axis.");
  Index size{1, 1, 1, 1, 1};
  double points = 1;
  for (int axis = 0; axis < dimension; ++axis) {
    const double length = (*lengths)[axis];
    if (length < 1 || length != std::floor(length))
      keys.reject(key, "must hold whole numbers of at least 1.");
    points *= length;
    if (points > maxPoints) keys.reject(key, "has more than {} points in all.", maxPoints);
    size[axis] = static_cast<int64_t>(length);
  }
  return size;
}

void readDirection(const ParameterMap& keys, const std::string& key, Geometry& grid) {
  if (!keys.has(key)) return;
  const int dimension = grid.dimension;
  const std::vector<double> entries = placeValues(keys, key);
  if (std::ssize(entries) != int64_t{dimension} * dimension) {
    keys.reject(key, "has {} values; a {}-D grid needs {}.", entries.size(), dimension,
                dimension * dimension);
  }
  for (int at = 0; at < dimension * dimension; ++at)
    grid.direction[at % dimension][at / dimension] = entries[at];
  if (!(std::abs(determinantOf(directionOf(grid))) > 1e-6)) {
    keys.reject(key, "is singular; each run of {} values must be the unit vector of one axis.", dimension);
  }
}

}  // namespace

std::vector<double> finiteValues(const ParameterMap& keys, const std::string& key) {
  std::vector<double> values = keys.list<double>(key);
  const auto bad = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
  if (bad != values.end()) {
    keys.reject(key, "has {} as value {}; it needs finite numbers.", *bad, bad - values.begin() + 1);
  }
  return values;
}

std::vector<double> placeValues(const ParameterMap& keys, const std::string& key) {
  std::vector<double> values = finiteValues(keys, key);
  const auto bad =
      std::ranges::find_if(values, [](double value) { return std::abs(value) > largestPlaceValue; });
  if (bad == values.end()) return values;
  keys.reject(key, "has {} as value {}, and the limit is {}. If a registration wrote it, that diverged.",
              *bad, bad - values.begin() + 1, largestPlaceValue);
}

std::optional<Vector> findVector(const ParameterMap& keys, const std::string& key, int dimension) {
  if (!keys.has(key)) return std::nullopt;
  const std::vector<double> values = placeValues(keys, key);
  if (std::ssize(values) < dimension) {
    keys.reject(key, "needs {} values, one per axis, but has {}.", dimension, values.size());
  }
  Vector vector = Vector::Zero();
  std::copy_n(values.begin(), dimension, vector.data());
  return vector;
}

Geometry readGridKeys(const ParameterMap& keys, const std::string& prefix, int dimension) {
  Geometry grid{.dimension = dimension, .size = readSize(keys, prefix + "Size", dimension)};
  readDirection(keys, prefix + "Direction", grid);
  const Vector spacing = findVector(keys, prefix + "Spacing", dimension).value_or(Vector::Ones());
  const Vector start = findVector(keys, prefix + "Index", dimension).value_or(Vector::Zero());
  const Vector origin = findVector(keys, prefix + "Origin", dimension).value_or(Vector::Zero()) +
                        directionOf(grid) * spacing.cwiseProduct(start);
  for (int axis = 0; axis < dimension; ++axis) {
    if (spacing[axis] <= 0) {
      keys.reject(prefix + "Spacing", "must be positive; mirror an axis with {}Direction.", prefix);
    }
    if (spacing[axis] * largestPlaceValue < 1)
      keys.reject(prefix + "Spacing", "must be at least {}.", 1 / largestPlaceValue);
    grid.spacing[axis] = spacing[axis];
    grid.origin[axis] = origin[axis];
  }
  return grid;
}

void writeGridKeys(ParameterMap& keys, const std::string& prefix, const Geometry& grid) {
  const int dimension = grid.dimension;
  const auto used = [&](const auto& perAxis) {
    return std::vector(perAxis.begin(), perAxis.begin() + dimension);
  };
  std::vector<double> direction;
  for (int axis = 0; axis < dimension; ++axis) {
    for (int row = 0; row < dimension; ++row) direction.push_back(grid.direction[row][axis]);
  }
  keys.set(prefix + "Size", used(grid.size));
  keys.set(prefix + "Index", used(Index{}));
  keys.set(prefix + "Spacing", used(grid.spacing));
  keys.set(prefix + "Origin", used(grid.origin));
  keys.set(prefix + "Direction", direction);
}

}  // namespace warpix
