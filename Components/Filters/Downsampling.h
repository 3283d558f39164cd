#pragma once

#include "Common/Compute/Volume.h"

namespace warpix {

enum class Thinning {
  Shrink,    // copies every n-th voxel, and keeps the image's centre
  Resample,  // interpolates at the middle of each block of n voxels
};

// Reduces a float volume by a whole factor per axis, on the grid that ITK's pyramids use.
Volume downsample(Backend& backend, const Volume& volume, const Index& factors, Thinning thinning);

}  // namespace warpix
