#pragma once

#include <cmath>

#include "warpix/Geometry.h"

namespace warpix {

// Of the cube, or the square, that is as large as the image.
inline double meanSideOf(const Geometry& grid) {
  double volume = 1;
  for (int axis = 0; axis < grid.dimension; ++axis)
    volume *= static_cast<double>(grid.size[axis]) * grid.spacing[axis];
  return std::pow(volume, 1.0 / grid.dimension);
}

}  // namespace warpix
