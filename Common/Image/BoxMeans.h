#pragma once

#include "Common/Image/Image.h"

namespace warpix {

// The centres of the whole boxes of voxels in a grid.
Geometry gridOfBoxes(Geometry grid, const Index& box);

// A float for each whole box of voxels within the region, at the box's centre. The image has one channel and
// up to 3 axes. A box is cut to the region's size.
Image boxMeans(const Image& image, const Region& region, Index box);

}  // namespace warpix
