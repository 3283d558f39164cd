#include "Testing/Support/ReferenceImage.h"

#include <algorithm>
#include <cmath>

namespace warpix::testing {
namespace {

int64_t reflected(int64_t i, int64_t length) {
  if (length == 1) return 0;
  const int64_t period = 2 * (length - 1), phase = std::abs(i) % period;
  return std::min(phase, period - phase);
}

Geometry coarser(const Geometry& fine, const Index& factors) {
  Geometry coarse = fine;
  for (int axis = 0; axis < fine.dimension; ++axis) {
    coarse.size[axis] = std::max<int64_t>(1, fine.size[axis] / factors[axis]);
    coarse.spacing[axis] *= static_cast<double>(factors[axis]);
  }
  return coarse;
}

Geometry startingAt(Geometry grid, const Vector& origin) {
  std::copy_n(origin.data(), grid.dimension, grid.origin.begin());
  return grid;
}

}  // namespace

// A sum of truncated powers, taken from the nearer end so that the tails keep their digits.
double bspline(int order, double x) {
  if (order == 0) return x > -0.5 && x <= 0.5 ? 1 : 0;
  double sum = 0, coefficient = 1;
  const double fromEnd = (order + 1) / 2.0 - std::abs(x);
  for (int j = 0; j < fromEnd; ++j) {
    double term = coefficient;
    for (int power = 1; power <= order; ++power) term *= (fromEnd - j) / power;
    sum += term;
    coefficient *= -(order + 1.0 - j) / (j + 1);
  }
  return sum;
}

ReferenceImage::ReferenceImage(const Geometry& grid, const std::function<double(const Vector&)>& valueAt)
    : geometry(grid) {
  for (int64_t voxel = 0; voxel < grid.voxelCount(); ++voxel) values.push_back(valueAt(indexOf(voxel)));
}

ReferenceImage::ReferenceImage(const Image& floats)
    : geometry(floats.geometry()), values(floats.values<float>().begin(), floats.values<float>().end()) {}

Image ReferenceImage::toImage() const {
  Image image({geometry});
  std::ranges::copy(values, image.values<float>().begin());
  return image;
}

Vector ReferenceImage::indexOf(int64_t voxel) const {
  const Index& size = geometry.size;
  return toVector(Index{voxel % size[0], voxel / size[0] % size[1], voxel / size[0] / size[1]});
}

ReferenceImage ReferenceImage::convolved(int axis, const std::vector<double>& taps, bool mirrors) const {
  const int64_t length = geometry.size[axis], radius = std::ssize(taps) - 1;
  int64_t stride = 1;
  for (int before = 0; before < axis; ++before) stride *= geometry.size[before];
  ReferenceImage result = *this;
  for (int64_t voxel = 0; voxel < std::ssize(values); ++voxel) {
    const int64_t at = voxel / stride % length;
    result.values[voxel] = 0;
    for (int64_t i = at - radius; i <= at + radius; ++i) {
      const int64_t source = mirrors ? reflected(i, length) : std::clamp<int64_t>(i, 0, length - 1);
      result.values[voxel] += taps[std::abs(i - at)] * values[voxel + (source - at) * stride];
    }
  }
  return result;
}

// Adds the misfit to the coefficients, again and again. At order 5 a round leaves 87% of it.
ReferenceImage ReferenceImage::prefiltered(int order) const {
  ReferenceImage result = *this;
  for (int axis = 0; axis < geometry.dimension && order > 1; ++axis) {
    const std::vector<double> wanted = result.values;
    for (int round = 0; round < 25 * order; ++round) {
      const auto fit =
          result.convolved(axis, {bspline(order, 0), bspline(order, 1), bspline(order, 2)}, true);
      for (size_t i = 0; i < wanted.size(); ++i) result.values[i] += wanted[i] - fit.values[i];
    }
  }
  return result;
}

double ReferenceImage::splineAt(int order, const Vector& index) const {
  std::array<std::vector<std::pair<int64_t, double>>, 3> taps;
  for (int axis = 0; axis < 3; ++axis) {
    const int own = axis < geometry.dimension ? order : 0;
    const auto first = static_cast<int64_t>(std::floor(index[axis] - (own - 1) / 2.0));
    for (int64_t node = first; node <= first + own; ++node) {
      taps[axis].emplace_back(reflected(node, geometry.size[axis]),
                              bspline(own, static_cast<double>(node) - index[axis]));
    }
  }
  double sum = 0;
  for (const auto& [z, zWeight] : taps[2]) {
    for (const auto& [y, yWeight] : taps[1]) {
      for (const auto& [x, xWeight] : taps[0])
        sum += values[(z * geometry.size[1] + y) * geometry.size[0] + x] * xWeight * yWeight * zWeight;
    }
  }
  return sum;
}

ReferenceImage ReferenceImage::shrunk(const Index& factors) const {
  const Geometry coarse = coarser(geometry, factors);
  const Vector step = toVector(factors), ones = Vector::Ones();
  const Vector first =
      (toVector(geometry.size) - ones - (toVector(coarse.size) - ones).cwiseProduct(step)) / 2;
  return {startingAt(coarse, indexToWorld(geometry)(first)),
          [&](const Vector& index) { return splineAt(0, first + index.cwiseProduct(step)); }};
}

ReferenceImage ReferenceImage::resampled(const Index& factors) const {
  const Vector step = toVector(factors), first = (step - Vector::Ones()) / 2;
  return {startingAt(coarser(geometry, factors), indexToWorld(geometry)(first)),
          [&](const Vector& index) { return splineAt(1, first + index.cwiseProduct(step)); }};
}

double largestDifference(const ReferenceImage& a, const ReferenceImage& b) {
  const AffineMap own = indexToWorld(a.geometry), other = indexToWorld(b.geometry);
  const double apart = (own.linear - other.linear).norm() + (own.offset - other.offset).norm();
  if (a.geometry.size != b.geometry.size || !(apart < 1e-9)) return INFINITY;
  double largest = 0;
  for (size_t i = 0; i < a.values.size(); ++i) {
    const double difference = std::abs(a.values[i] - b.values[i]);
    largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
  }
  return largest;
}

}  // namespace warpix::testing
