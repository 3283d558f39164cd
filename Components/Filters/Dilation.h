#pragma once

#include "Common/Image/Image.h"

namespace warpix {

// The largest value within a box of 2 * radii + 1 voxels around each voxel of a float image. On the host.
Image dilated(const Image& image, const Index& radii);

}  // namespace warpix
