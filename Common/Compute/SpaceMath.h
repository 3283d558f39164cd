#pragma once

// Positions in float. Kernels never see world coordinates: a point is a voxel index of the fixed
// grid plus a `shift`, the small sum of non-linear displacements in world units.

#include "Common/Compute/CompatMath.h"

WX_BEGIN_MATH

typedef struct {
  float4 columns[3];
} Matrix3;

WX_INLINE float4 multiply(const Matrix3* matrix, int dim, float4 v) {
  float4 product = matrix->columns[0] * lane(v, 0);
  WX_UNROLL
  for (int axis = 1; axis < dim; ++axis) product += matrix->columns[axis] * lane(v, axis);
  return product;
}

WX_INLINE float4 crossProduct(float4 a, float4 b) {
  return makeFloat4(lane(a, 1) * lane(b, 2) - lane(a, 2) * lane(b, 1),
                    lane(a, 2) * lane(b, 0) - lane(a, 0) * lane(b, 2),
                    lane(a, 0) * lane(b, 1) - lane(a, 1) * lane(b, 0), 0.0f);
}

WX_INLINE float4 unitVector(int axis) {
  return makeFloat4(axis == 0 ? 1.0f : 0.0f, axis == 1 ? 1.0f : 0.0f, axis == 2 ? 1.0f : 0.0f, 0.0f);
}

WX_INLINE Matrix3 identityMatrix(void) {
  const Matrix3 identity = {{unitVector(0), unitVector(1), unitVector(2)}};
  return identity;
}

// The determinant of the matrix with these columns.
WX_INLINE float tripleProduct(float4 a, float4 b, float4 c) { return sumOfLanes(a * crossProduct(b, c), 3); }

// Takes a point to the coordinates of another grid. The host composes it in double.
typedef struct {
  Matrix3 fromIndex;
  Matrix3 fromShift;
  float4 offset;
} Frame;

WX_INLINE float4 locateIndex(const Frame* frame, int dim, float4 index) {
  return multiply(&frame->fromIndex, dim, index) + frame->offset;
}

WX_INLINE float4 locate(const Frame* frame, int dim, float4 index, float4 shift) {
  return locateIndex(frame, dim, index) + multiply(&frame->fromShift, dim, shift);
}

// The half-open box [low, high).
typedef struct {
  float4 low, high;
} Box;

// False for NaN, so a position that passes is safe to convert to an index.
WX_INLINE bool isInside(const Box* box, int dim, float4 at) {
  return allLanes((at >= box->low) & (at < box->high), dim);
}

WX_INLINE bool isInsideBy(const Box* box, int dim, float4 at, float margin) {
  return allLanes((at >= box->low + margin) & (at < box->high - margin), dim);
}

// Where the elements of a grid, or of a part of it, lie in a buffer.
typedef struct {
  int4 size;
  long start;
  int rowStride, sliceStride;  // a GPU multiplies these in one instruction, and longs in five
} Layout;

WX_INLINE long offsetOf(const Layout* layout, int dim, int4 voxel) {
  const long inSlice = layout->start + intLane(voxel, 0) + (long)intLane(voxel, 1) * layout->rowStride;
  return dim > 2 ? inSlice + (long)intLane(voxel, 2) * layout->sliceStride : inSlice;
}

// The index of the n-th voxel of a whole grid.
WX_INLINE int4 voxelAt(int4 size, long n) {
  const long row = n / intLane(size, 0);
  const long slice = row / intLane(size, 1);
  return makeInt4((int)(n - row * intLane(size, 0)), (int)(row - slice * intLane(size, 1)), (int)slice, 0);
}

// The same for a grid with a fourth axis, which counts volumes.
WX_INLINE int4 voxelOfVolumesAt(int4 size, long n) {
  if (intLane(size, 3) == 1) return voxelAt(size, n);
  const long volume = (long)intLane(size, 0) * intLane(size, 1) * intLane(size, 2), number = n / volume;
  return voxelAt(size, n - number * volume) + makeInt4(0, 0, 0, (int)number);
}

// Reflects about the first and last element, without repeating them.
WX_INLINE int mirrored(int i, int length) {
  if (length == 1) return 0;
  while (i < 0 || i >= length) i = i < 0 ? -i : 2 * (length - 1) - i;
  return i;
}

typedef struct {
  Frame frame;
  Box box;
  Layout layout;
} MaskPlacement;

// A null mask holds every point.
WX_INLINE bool isInMask(WX_GLOBAL const uchar* mask, const MaskPlacement* placement, int dim, float4 index,
                        float4 shift) {
  if (!mask) return true;
  const float4 at = locate(&placement->frame, dim, index, shift) + 0.5f;
  return isInside(&placement->box, dim, at) && mask[offsetOf(&placement->layout, dim, truncated(at))] != 0;
}

WX_END_MATH
