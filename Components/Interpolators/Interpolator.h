#pragma once

#include <optional>

#include "Components/Interpolators/RayCasting.h"
#include "Components/Keys/ComponentKeys.h"

namespace warpix {

// A B-spline with mirrored borders, unless it casts rays. InterpolationMath.h has the formula.
struct Interpolator {
  int order = 1;
  // elastix's two linear interpolators differ from order 1 at the border: a registration's takes the
  // derivative on the last voxel from inside, and the final one repeats the edge.
  bool isPlainLinear = false;
  bool staysInFrame = false;      // takes the nearest index along the last axis
  bool takesDifferences = false;  // between the nearest voxel's neighbours, for its derivative
  std::optional<RayCasting> rays{};
};

inline Interpolator nearestInterpolator(const ComponentKeys& /*keys*/) {
  return {.order = 0, .takesDifferences = true};
}

inline Interpolator linearInterpolator(const ComponentKeys& /*keys*/) { return {1, true}; }

inline Interpolator bsplineInterpolator(const ComponentKeys& keys) {
  return {keys.within("BSplineInterpolationOrder", 0, 5)};
}

inline Interpolator reducedDimensionInterpolator(const ComponentKeys& keys) {
  return {.order = bsplineInterpolator(keys).order, .staysInFrame = true};
}

inline Interpolator rayCastInterpolator(const ComponentKeys& keys) { return {.rays = readRayCasting(keys)}; }

}  // namespace warpix
