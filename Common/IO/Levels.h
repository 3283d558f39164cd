#pragma once

// The coarser levels of a pyramid that is written.

#include <vector>

#include "Common/Image/Image.h"

namespace warpix {

struct PyramidLevel {
  ImageInfo info;            // a voxel lies at the centre of those that it stands for
  Index box{1, 1, 1, 1, 1};  // its voxel in those of the level before: 1 or 2 along each axis
};

// The image and its halvings, down to one that a viewer shows whole. Sizes are rounded up. The first two axes
// are always halved. With `halvesSlices` so is the third, once its voxels are no longer than theirs.
std::vector<PyramidLevel> pyramidLevelsOf(const ImageInfo& info, bool halvesSlices);

// A voxel for each box, also for those that the image's end cuts: the mean, or the commonest label.
Image halved(const Image& image, const Index& box, bool keepsLabels);

}  // namespace warpix
