#pragma once

#include <array>
#include <cmath>
#include <cstdint>

namespace warpix {

// The order + 1 nodes that a B-spline of order 0 to 3 touches at a continuous index, along one axis.
struct SplineTaps {
  int64_t first;
  std::array<double, 4> weights;
  std::array<double, 4> derivatives;  // the weights' derivatives
};

inline SplineTaps splineTaps(int order, double index) {
  const double shifted = index - 0.5 * (order - 1);
  const double cell = std::floor(shifted);
  const auto first = static_cast<int64_t>(cell);
  const double t = shifted - cell;
  const double s = 1 - t;
  switch (order) {
    case 0:
      return {first, {1}, {0}};
    case 1:
      return {first, {s, t}, {-1, 1}};
    case 2:
      return {first, {s * s / 2, 0.5 + s * t, t * t / 2}, {-s, s - t, t}};
    default: {
      constexpr double sixth = 1.0 / 6;
      return {first,
              {sixth * s * s * s, 4 * sixth + t * t * (t / 2 - 1), 4 * sixth + s * s * (s / 2 - 1),
               sixth * t * t * t},
              {-s * s / 2, t * (1.5 * t - 2), s * (2 - 1.5 * s), t * t / 2}};
    }
  }
}

}  // namespace warpix
