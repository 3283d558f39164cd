#pragma once

#include "Common/Image/Source.h"

namespace warpix {

// The whole factor that brings an axis nearest to this voxel size, and leaves a few voxels of it.
int64_t factorFor(const Geometry& grid, int axis, double voxelSize);

// An image of up to 3 axes with voxels of about this size: the nearest finer level that it has, or means in
// float over boxes of that. Nothing is read until a region is asked for, and then a few megabytes at a time.
// Gaps count only in a box that holds nothing else.
Source reducedTo(const Source& image, double voxelSize);

}  // namespace warpix
