#pragma once

// The formulas by which a frame follows a reference. They are the robust start's, with the roles swapped: the
// frame is regressed on the reference, whose derivatives are stored. So a frame's noise cannot draw it to
// half voxels, and each step is one for the reference, which the frame takes backwards.

#include "Components/Starts/StartMath.h"

WX_BEGIN_MATH

// A frame is read as the coefficients of a B-spline. That smooths it without a pass of its own, and nearly
// alike wherever a point falls between the voxels.
enum { TrackOrder = 3 };

// A frame under the patches of a reference.
typedef struct {
  PatchPairs pairs;  // its second image is the frame
  IndexMap map;      // from the reference to the frame
  int firstPatch;
  float level, gain;  // standardise the frame's values
  float slack;        // the share of a patch's variance that may stay unexplained at little loss of weight
} Track;

// Each point of a patch has its value, and then its derivative along each axis.
WX_INLINE int valuesOfPatch(int4 size, int dim) {
  return intLane(size, 0) * intLane(size, 1) * intLane(size, 2) * (dim + 1);
}

// The spline mirrors an image at its border, which would bias a pose. So the outer voxels do not count, along
// each axis that can spare them.
WX_INLINE int4 rimOf(int4 size) { return (size >= 8) & 1; }

// With a margin, so that voxels do not come and go as a frame trembles.
WX_INLINE Box trackedBoxOf(const Layout* frame) {
  const int4 rim = rimOf(frame->size);
  const Box box = {toFloat4(rim) - 0.25f, toFloat4(frame->size - rim) - 0.75f};
  return box;
}

// A patch weighs the inverse of what it leaves unexplained. So sharp edges count for more than noise, and a
// part that has changed for nothing.
WX_LANEWISE(Real)
void fitTrackedPatch(const Track* track, const Real* sums, const Real* corner, Real* fit, Real* levers) {
  const Real weight = 1.0f / (1.0f + track->slack - fitPatch(&track->pairs, sums, fit));
  WX_UNROLL
  for (int term = FitForce; term < FitTerms; ++term) fit[term] *= weight;
  const IndexMap unmoved = {identityMatrix(), splat(0.0f)};
  multiplyLever(&track->pairs, &unmoved, corner, levers);
}

WX_END_MATH
