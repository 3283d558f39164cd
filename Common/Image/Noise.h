#pragma once

#include "Common/Image/Image.h"

namespace warpix {

// The share that white noise has in the differences between neighbouring voxels: near 0 for a clean
// image, and 1 for noise alone. Constant parts do not count. The image has one channel and up to 3 axes.
double noiseShareOf(const Image& image);

}  // namespace warpix
