#pragma once

// How headers place an image's voxels in the world.

#include "warpix/Geometry.h"

namespace warpix {

// A negative spacing mirrors its axis.
Geometry withPositiveSpacing(Geometry geometry);

// Sets an axis's spacing and direction from the step between two voxels.
void setStep(Geometry& geometry, int axis, const PerAxis& step);

// With each coordinate of the world multiplied by its factor, which may be negative.
Geometry withScaledWorld(Geometry geometry, const PerAxis& factors);
// The same for the first three.
Geometry withScaledSpace(const Geometry& geometry, double factor);

// How far the axes are from right angles, in degrees.
double skewOf(const Geometry& geometry);

// The furthest that a voxel moves from one placement of an image to another. Not finite if either is not.
double largestShift(const Geometry& a, const Geometry& b);

// Whether that is under a tenth of a voxel, which is above the rounding in any header.
bool liesLike(const Geometry& a, const Geometry& b);

// Whether two placements differ only by the rounding of floats.
bool coincide(const Geometry& a, const Geometry& b);

}  // namespace warpix
