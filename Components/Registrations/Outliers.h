#pragma once

#include <cmath>

#include "Common/Image/Gaps.h"

namespace warpix {

// Which values of an image belong to the picture. Outliers are few, and an empty stretch of the scale parts
// them from all others, so the long bright tail of a PET scan has none. Values beyond 1e30 mark missing data.
struct UsualValues {
  double centre = 0, reach = 1e30;
  bool isCrowded = false;  // nearly all of them lie in a sliver of their range

  bool includes(float value) const { return std::abs(value - centre) <= reach; }
};

// For an image of one channel.
UsualValues usualValuesOf(const Image& image, const Extremes& extremes);

}  // namespace warpix
