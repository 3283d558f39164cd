#pragma once

// The planes of a volume, turned as a radiologist would see them.

#include <algorithm>
#include <array>

#include "Common/Image/Space.h"

namespace warpix {

// The image axis that is nearest to each axis of the world.
inline std::array<int, 3> nearestAxes(const Matrix& direction, int dimension) {
  std::array<int, 3> axes{0, 1, 2}, best = axes;
  const auto fit = [&](const std::array<int, 3>& order) {
    return std::abs(direction(0, order[0])) + std::abs(direction(1, order[1])) +
           std::abs(direction(2, order[2]));
  };
  while (std::next_permutation(axes.begin(), axes.begin() + dimension)) {
    if (fit(axes) > fit(best)) best = axes;
  }
  return best;
}

struct View {
  const char* name;
  const char* sides;
  int across, down, through;  // axes of the world
  double downSign;
};

constexpr std::array views{View{"Axial", "RLAP", 0, 1, 2, 1}, View{"Coronal", "RLSI", 0, 2, 1, -1},
                           View{"Sagittal", "APSI", 1, 2, 0, -1}};

}  // namespace warpix
