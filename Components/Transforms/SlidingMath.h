#pragma once

// A SlidingTransform while it is optimised. The splines of its labels lie one after another along the last
// axis of one grid, so a metric has only to move each point into the part of its label.

#include "Common/Compute/SpaceMath.h"

WX_BEGIN_MATH

// The entries of the table that follows the grid's nodes. A byte for each voxel's label comes last.
enum {
  ToLabelVoxel = 0,  // three columns and an offset, from a place in the first part
  LabelVoxels = 4,
  EndOfPart,  // of its valid region, which begins at 1
  ToNextPart,
  FirstLabels
};

// Where the transform is the identity, this gives a place outside the grid.
WX_INLINE float4 inPartOfLabel(WX_GLOBAL const float4* table, int dim, float4 at) {
  const Matrix3 toVoxel = {{table[ToLabelVoxel], table[ToLabelVoxel + 1], table[ToLabelVoxel + 2]}};
  const float4 place = multiply(&toVoxel, dim, at) + table[ToLabelVoxel + 3];
  const Box image = {splat(0.0f), table[LabelVoxels]}, part = {splat(1.0f), table[EndOfPart]};
  if (!isInside(&image, dim, place) || !isInside(&part, dim, at)) return splat(-1.0f);
  const int4 voxel = truncated(place), size = truncated(image.high);
  const long row = intLane(voxel, 1) + (dim > 2 ? (long)intLane(size, 1) * intLane(voxel, 2) : 0);
  const uchar label =
      ((WX_GLOBAL const uchar*)(table + FirstLabels))[row * intLane(size, 0) + intLane(voxel, 0)];
  return at + table[ToNextPart] * (float)label;
}

WX_END_MATH
