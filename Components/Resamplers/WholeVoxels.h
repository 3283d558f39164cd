#pragma once

#include "Components/Resamplers/Warp.h"

namespace warpix {

// Whether each voxel of the result lands on a voxel's centre in the source, as under the identity, a shift by
// whole voxels or a flip. Every spline has the voxel's own value there, which float would only come near.
bool landsOnVoxels(const Warp& warp);

}  // namespace warpix
