#pragma once

#include "Common/Image/Source.h"

namespace warpix {

// For each channel, the value that the image would have beyond its borders on the first `axes` axes: air in
// CT, white around a bright-field section, black around most else.
std::vector<double> backgroundOf(const Source& image, int axes);

// 0, unless another value surrounds the labels on all sides.
std::vector<double> backgroundOfLabels(const Source& labels, int axes);

}  // namespace warpix
