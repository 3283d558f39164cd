#pragma once

#include <limits>

#include "Common/Image/Space.h"

namespace warpix {

// The smallest axis-aligned box around some points.
struct Bounds {
  Vector low = Vector::Constant(std::numeric_limits<double>::infinity());
  Vector high = -low;

  void include(const Vector& point) {
    low = low.cwiseMin(point);
    high = high.cwiseMax(point);
  }
  Vector centre() const { return (low + high) / 2; }

  // The box around the mapped corners.
  Bounds mapped(const AffineMap& map) const {
    Bounds bounds;
    for (int corner = 0; corner < 1 << spaceAxes; ++corner) {
      Vector point;
      for (int axis = 0; axis < spaceAxes; ++axis)
        point[axis] = (corner >> axis & 1) ? high[axis] : low[axis];
      bounds.include(map(point));
    }
    return bounds;
  }
};

}  // namespace warpix
