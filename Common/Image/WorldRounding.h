#pragma once

// elastix takes some whole or half indices through world coordinates and then rounds them, so the last
// bit of an origin decides a row of voxels. These repeat its arithmetic to reach the same decision. They
// can for grids along the world's axes; on oblique ones they give the exact answer.

#include "warpix/Geometry.h"

namespace warpix {

// The voxels of a pyramid level from the image's first voxel centre to its last.
Region regionWithin(const Geometry& level, const Geometry& image);

// Moves `coarse`, which starts at the origin of `fine`, so that their centres meet. Returns where its
// first voxel then lies in `fine`.
PerAxis alignCentres(Geometry& coarse, const Geometry& fine);

}  // namespace warpix
