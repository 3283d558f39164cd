#pragma once

// How headers place an image's voxels in the world.

#include "warpix/Geometry.h"

namespace warpix {

// A negative spacing mirrors its axis.
Geometry withPositiveSpacing(Geometry geometry);

// How far the axes are from right angles, in degrees.
double skewOf(const Geometry& geometry);

// The furthest that a voxel moves from one placement of an image to another. Not finite if either is not.
double largestShift(const Geometry& a, const Geometry& b);

// Whether that is under a tenth of a voxel, which is above the rounding in any header.
bool liesLike(const Geometry& a, const Geometry& b);

}  // namespace warpix
