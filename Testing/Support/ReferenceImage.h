#pragma once

// Filters and interpolation as their definitions state them: slow, in double, and with none of the
// formulas that the back ends share.

#include <functional>
#include <vector>

#include "Common/Image/Image.h"
#include "Common/Image/Space.h"

namespace warpix::testing {

// The centred B-spline of an order from 0 to 5.
double bspline(int order, double x);

struct ReferenceImage {
  // `valueAt` gets each voxel's index, in storage order.
  ReferenceImage(const Geometry& grid, const std::function<double(const Vector&)>& valueAt);
  explicit ReferenceImage(const Image& floats);

  Image toImage() const;
  Vector indexOf(int64_t voxel) const;

  // `taps` are the weights at offsets 0, 1, 2 and so on. Without `mirrors` the edge is repeated.
  ReferenceImage convolved(int axis, const std::vector<double>& taps, bool mirrors) const;
  // The coefficients of the spline that passes through the values.
  ReferenceImage prefiltered(int order) const;
  // The spline with these values as coefficients, mirrored at the borders.
  double splineAt(int order, const Vector& index) const;

  ReferenceImage shrunk(const Index& factors) const;
  ReferenceImage resampled(const Index& factors) const;

  Geometry geometry;
  std::vector<double> values;
};

// Infinite if the grids differ.
double largestDifference(const ReferenceImage& a, const ReferenceImage& b);

}  // namespace warpix::testing
