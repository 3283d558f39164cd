#pragma once

#include "Components/Filters/MeanMath.h"

WX_BEGIN_MATH

enum { StencilOutputs = 8 };  // of a work-item

// The weights of a stencil that read one row of the image: those before `end`, and after the last row's.
typedef struct {
  int offset[4];  // along the axes after x
  int end;
} StencilRow;

typedef struct {
  long size[5];
} PlaneSize;

typedef struct {
  long at[4];
  long plane;
} RowPlace;

WX_INLINE RowPlace placeOfRow(const PlaneSize* planes, long row) {
  RowPlace place;
  WX_UNROLL
  for (int axis = 0; axis < 4; ++axis) {
    const long length = planes->size[axis + 1], rest = length == 1 ? row : row / length;
    place.at[axis] = row - rest * length;
    row = rest;
  }
  place.plane = row;
  return place;
}

WX_INLINE long startOfRowRead(const PlaneSize* planes, const RowPlace* place,
                              WX_GLOBAL const StencilRow* row) {
  long index = place->plane;
  WX_UNROLL
  for (int axis = 3; axis >= 0; --axis) {
    const long length = planes->size[axis + 1];
    index = index * length + indexWithin(place->at[axis] + row->offset[axis], length);
  }
  return index * planes->size[0];
}

WX_END_MATH
