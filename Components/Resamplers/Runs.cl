// The shifts of a run of RUN voxels along z, for a chain with one cubic 3-D grid. Reading 64 nodes for each
// voxel would take several times as long as the rest of a resampling.

#include "Components/Transforms/ChainMath.h"

#define RUN 4

// Arrays stay in registers only while their indices are constants.
WX_INLINE float4 pickFromRun(const float4* values, int i) {
  return i == 0 ? values[0] : i == 1 ? values[1] : i == 2 ? values[2] : values[3];
}

// Evaluates `count` positions with the nodes of one cell. Unrolling the planes would have the compiler
// load all nodes at once, into more registers than leave room for enough work-items.
WX_INLINE void sumCell(__global const float4* restrict nodes, const Layout* layout, int4 first, int count,
                       const float4* at, float4* values) {
  float4 weights[RUN][4];
  WX_UNROLL
  for (int r = 0; r < count; ++r) {
    splineWeights(3, 0, at[r] - toFloat4(first + 1), weights[r]);
    values[r] = splat(0.0f);
  }
  nodes += offsetOf(layout, 3, first);
#pragma unroll 1
  for (int k = 0; k < 4; ++k, nodes += layout->sliceStride) {
    float4 planes[RUN];
    __global const float4* row = nodes;
    WX_UNROLL
    for (int j = 0; j < 4; ++j, row += layout->rowStride) {
      const float4 a = row[0], b = row[1], c = row[2], d = row[3];
      WX_UNROLL
      for (int r = 0; r < count; ++r) {
        const float4 along =
            a * weights[r][0].x + b * weights[r][1].x + c * weights[r][2].x + d * weights[r][3].x;
        planes[r] = j == 0 ? along * weights[r][j].y : planes[r] + along * weights[r][j].y;
      }
    }
    WX_UNROLL
    for (int r = 0; r < count; ++r) {
      values[r] += planes[r] * weights[r][0].z;
      WX_UNROLL
      for (int i = 0; i < 3; ++i) weights[r][i].z = weights[r][i + 1].z;
    }
  }
}

WX_INLINE int4 cellOf(float4 at) { return floored(at) - 1; }

WX_INLINE float4 loneShift(const ChainLink* link, __global const float4* restrict nodes, float4 index,
                           float tolerance, bool* nearJump) {
  const float4 at = locateIndex(&link->toGrid, 3, index);
  *nearJump = isNearJump(&link->grid.valid, 3, 3, at, tolerance);
  float4 value = splat(0.0f);
  if (isInside(&link->grid.valid, 3, at)) sumCell(nodes, &link->grid.layout, cellOf(at), 1, &at, &value);
  return multiply(&link->onward, 3, value);
}

// Grid coordinates. False for a run that is not well inside the grid; its voxels take loneShift().
WX_INLINE bool locateRun(const ChainLink* link, float4 index, float tolerance, float4* at) {
  at[0] = locateIndex(&link->toGrid, 3, index);
  WX_UNROLL
  for (int r = 1; r < RUN; ++r) at[r] = at[0] + link->toGrid.fromIndex.columns[2] * (float)r;
  return isInsideBy(&link->grid.valid, 3, at[0], tolerance) &&
         isInsideBy(&link->grid.valid, 3, at[RUN - 1], tolerance);
}

// Neighbouring voxels mostly lie in one cell, so its nodes are read once for all of them.
WX_INLINE bool obliqueRun(const ChainLink* link, __global const float4* restrict nodes, float4 index,
                          float tolerance, float4* shifts) {
  float4 at[RUN];
  if (!locateRun(link, index, tolerance, at)) return false;
  int strays = 0;
  WX_UNROLL
  for (int r = 0; r < RUN; ++r) strays |= allLanes(cellOf(at[r]) == cellOf(at[1]), 3) ? 0 : 1 << r;
  sumCell(nodes, &link->grid.layout, cellOf(at[1]), RUN, at, shifts);
  while (strays != 0) {
    const int stray = 31 - clz(strays);
    strays ^= 1 << stray;
    const float4 own = pickFromRun(at, stray);
    float4 value;
    sumCell(nodes, &link->grid.layout, cellOf(own), 1, &own, &value);
    WX_UNROLL
    for (int r = 0; r < RUN; ++r) shifts[r] = r == stray ? value : shifts[r];
  }
  WX_UNROLL
  for (int r = 0; r < RUN; ++r) shifts[r] = multiply(&link->onward, 3, shifts[r]);
  return true;
}

// Where z runs along the grid's own last axis, a work-item meets each plane of nodes at the same x and y.
// It sums a plane once, and is left with a spline of one variable.
typedef struct {
  float4 planes[4];
  int first;
} Column;

WX_INLINE bool alignedRun(const ChainLink* link, __global const float4* restrict nodes, float4 index,
                          float tolerance, Column* column, float4* shifts) {
  float4 at[RUN];
  if (!locateRun(link, index, tolerance, at)) return false;
  WX_UNROLL
  for (int r = 0; r < RUN; ++r) {
    const Stencil stencil = stencilAt(3, at[r]);
    if (stencil.first.z != column->first) {
      if (stencil.first.z < column->first || stencil.first.z > column->first + 4)
        column->first = stencil.first.z - 4;
#pragma unroll 1
      for (; column->first < stencil.first.z; ++column->first) {
        const float4 plane = gridJet(nodes + (long)(column->first + 4) * link->grid.layout.sliceStride,
                                     &link->grid, 2, 3, at[0])
                                 .value;
        WX_UNROLL
        for (int k = 0; k < 3; ++k) column->planes[k] = column->planes[k + 1];
        column->planes[3] = multiply(&link->onward, 3, plane);
      }
    }
    WX_UNROLL
    for (int k = 0; k < 4; ++k) shifts[r] += column->planes[k] * stencil.weights[0][k].z;
  }
  return true;
}
