// The shifts of a run of RUN voxels along z, for chains of cubic 3-D grids. Reading 64 nodes for each
// voxel would take several times as long as the rest of a resampling.

#include "Components/Transforms/ChainMath.h"

#define RUN 4

// Arrays stay in registers only while their indices are constants.
WX_INLINE float4 pickFromRun(const float4* values, int i) {
  return i == 0 ? values[0] : i == 1 ? values[1] : i == 2 ? values[2] : values[3];
}

// Neighbouring voxels mostly lie in one cell, so its nodes are read once for all of them.
WX_INLINE void cubicRun(__global const float4* restrict nodes, const NodeGrid* grid, const float4* at,
                        float4* values) {
  Stencil stencils[RUN];
  WX_UNROLL
  for (int r = 0; r < RUN; ++r) {
    stencils[r] = stencilAt(3, at[r]);
    values[r] = splat(0.0f);
  }
  const bool hasCell = isInside(&grid->valid, 3, at[1]);
  if (hasCell) {
    __global const float4* corner = nodes + offsetOf(&grid->layout, 3, stencils[1].first);
    WX_UNROLL
    for (int k = 0; k < 4; ++k) {
      float4 planes[RUN];
      WX_UNROLL
      for (int j = 0; j < 4; ++j) {
        __global const float4* row = corner + k * grid->layout.sliceStride + j * grid->layout.rowStride;
        const float4 a = row[0], b = row[1], c = row[2], d = row[3];
        WX_UNROLL
        for (int r = 0; r < RUN; ++r) {
          const float4* weights = stencils[r].weights[0];
          const float4 along = (a * weights[0].x + b * weights[1].x + c * weights[2].x + d * weights[3].x);
          planes[r] = j == 0 ? along * weights[j].y : planes[r] + along * weights[j].y;
        }
      }
      WX_UNROLL
      for (int r = 0; r < RUN; ++r) values[r] += planes[r] * stencils[r].weights[0][k].z;
    }
  }

  int strays = 0;
  WX_UNROLL
  for (int r = 0; r < RUN; ++r)
    strays |= hasCell && allLanes(stencils[r].first == stencils[1].first, 3) ? 0 : 1 << r;
  while (strays != 0) {
    const int stray = 31 - clz(strays);
    strays ^= 1 << stray;
    const float4 value = gridJet(nodes, grid, 3, 3, pickFromRun(at, stray)).value;
    WX_UNROLL
    for (int r = 0; r < RUN; ++r) values[r] = r == stray ? value : values[r];
  }
}

// Returns a bit for each voxel that is near a jump.
WX_INLINE int cubicChainRun(__global const ChainLink* restrict links, int count,
                            __global const float4* restrict nodes, float4 index, float tolerance,
                            float4* shifts) {
  int nearJump = 0;
  for (int i = 0; i < count; ++i) {
    const ChainLink link = links[i];
    float4 at[RUN], values[RUN];
    WX_UNROLL
    for (int r = 0; r < RUN; ++r) {
      at[r] = locate(&link.toGrid, 3, index + unitVector(2) * (float)r, shifts[r]);
      nearJump |= isNearJump(&link.grid.valid, 3, 3, at[r], tolerance) ? 1 << r : 0;
    }
    cubicRun(nodes, &link.grid, at, values);
    WX_UNROLL
    for (int r = 0; r < RUN; ++r) shifts[r] = multiply(&link.onward, 3, shifts[r] + values[r]);
  }
  return nearJump;
}

// Where z runs along the grid's own last axis, a work-item meets each plane of nodes at the same x and y.
// It sums a plane once, and is left with a spline of one variable.
typedef struct {
  float4 planes[4];
  int first;
} Column;

WX_INLINE int alignedRun(const ChainLink* link, __global const float4* restrict nodes, float4 index,
                         float tolerance, Column* column, float4* shifts) {
  const float4 start = locateIndex(&link->toGrid, 3, index);
  int nearJump = 0;
  WX_UNROLL
  for (int r = 0; r < RUN; ++r) {
    const float4 at =
        makeFloat4(start.x, start.y, start.z + link->toGrid.fromIndex.columns[2].z * (float)r, 0.0f);
    if (!isInsideBy(&link->grid.valid, 3, at, tolerance)) {
      nearJump |= isNearJump(&link->grid.valid, 3, 3, at, tolerance) ? 1 << r : 0;
      continue;
    }
    const Stencil stencil = stencilAt(3, at);
    if (stencil.first.z != column->first) {
      if (stencil.first.z < column->first || stencil.first.z > column->first + 4)
        column->first = stencil.first.z - 4;
      for (; column->first < stencil.first.z; ++column->first) {
        const float4 plane =
            gridJet(nodes + (column->first + 4) * link->grid.layout.sliceStride, &link->grid, 2, 3, at).value;
        WX_UNROLL
        for (int k = 0; k < 3; ++k) column->planes[k] = column->planes[k + 1];
        column->planes[3] = multiply(&link->onward, 3, plane);
      }
    }
    WX_UNROLL
    for (int k = 0; k < 4; ++k) shifts[r] += column->planes[k] * stencil.weights[0][k].z;
  }
  return nearJump;
}
