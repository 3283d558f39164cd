#pragma once

// One step of a flow: the transform T, a grid of order 1, becomes T(y + update(y)). The optimizer's step is
// turned into the update, which is smoothed and composed with T. Cells that are then tight are eased.

#include "Common/Compute/RealsMath.h"
#include "Components/Transforms/GridMath.h"
#include "Components/Transforms/NeighbourMath.h"

WX_BEGIN_MATH

// The cells that a group of easeCells marks along each axis, which are one more than its nodes.
enum { MarkedCells = 256 };
WX_INLINE int4 markedSpanOf(int dim) { return dim > 2 ? makeInt4(8, 8, 4, 1) : makeInt4(16, 16, 1, 1); }
WX_INLINE int4 easedSpanOf(int dim) { return markedSpanOf(dim) - makeInt4(1, 1, dim > 2 ? 1 : 0, 0); }
WX_INLINE int4 easingGroupsOf(int4 size, int dim) { return (size + easedSpanOf(dim) - 1) / easedSpanOf(dim); }

typedef struct {
  NodeGrid nodes;
  Matrix3 toCells, toWorld;  // for vectors
  long nodeCount;
  float perCellVolume;  // signed
  float padding;
} FlowGrid;

// The derivative of the nodes, per cell, from a node's neighbours at these offsets.
WX_INLINE float4 slopeAt(WX_GLOBAL const float4* node, int previous, int next) {
  return (node[next] - node[previous]) * (next != 0 && previous != 0 ? 0.5f : 1.0f);
}

WX_LANEWISE(Reals) Reals dotOf(const Reals* a, const Reals* b, int dim) {
  return dim > 2 ? a[0] * b[0] + a[1] * b[1] + a[2] * b[2] : a[0] * b[0] + a[1] * b[1];
}

// The optimizer steps against the gradient with respect to T. That with respect to the update is the
// transposed Jacobian of T times it. The step keeps its length, up to half a cell. `alongSlopes` holds its
// dot product with the slope along each axis, and the update is in cells.
WX_LANEWISE(Reals)
void turnStep(const FlowGrid* grid, int dim, const Reals* step, const Reals* alongSlopes, Reals zero,
              Reals* update) {
  Reals turned[3] = {zero, zero, zero}, largest = zero + 0.5f;
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis) {
    turned[axis] = step[axis];
    WX_UNROLL
    for (int i = 0; i < dim; ++i) turned[axis] += alongSlopes[i] * lane(grid->toCells.columns[axis], i);
  }
  const Reals toLength = rootOf(dotOf(step, step, dim) / atLeast(dotOf(turned, turned, dim), zero + 1e-30f));
  WX_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    update[axis] = zero;
    if (axis >= dim) continue;
    WX_UNROLL
    for (int i = 0; i < dim; ++i) update[axis] += turned[i] * lane(grid->toCells.columns[i], axis);
    update[axis] *= toLength;
    largest = atLeast(atLeast(update[axis], -update[axis]), largest);
  }
  const Reals toLimit = 0.5f / largest;
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis) update[axis] *= toLimit;
}

// From a cell's first node to corner i, whose bits are its steps along x, y and z.
WX_INLINE int toCorner(const Layout* layout, int i) {
  return i % 2 + i / 2 % 2 * layout->rowStride + i / 4 * layout->sliceStride;
}

// Fills edges[12 * axis + 3 * i + a] with component a of the cell's i-th edge along that axis, from
// corners[3 * i + a]. Those along x are divided by the cell's volume.
WX_LANEWISE(Reals) void findEdges(const FlowGrid* grid, int dim, const Reals* corners, Reals* edges) {
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis) {
    WX_UNROLL
    for (int i = 0; i < 1 << (dim - 1); ++i) {
      const int step = 1 << axis, from = i % step + i / step * 2 * step;
      WX_UNROLL
      for (int a = 0; a < dim; ++a) {
        const Reals edge =
            corners[3 * (from + step) + a] - corners[3 * from + a] + lane(grid->toWorld.columns[axis], a);
        edges[12 * axis + 3 * i + a] = axis == 0 ? edge * grid->perCellVolume : edge;
      }
    }
  }
}

// Within a cell, each column of the Jacobian is a weighted mean of the cell's edges along one axis. So no
// determinant in it is below the least of those of any three edges; its corners alone would not tell.
WX_LANEWISE(Reals) Reals leastDeterminantOf(const Reals* edges, int dim, Reals zero) {
  const int count = 1 << (dim - 1);
  Reals least[4] = {zero + INFINITY, zero + INFINITY, zero + INFINITY, zero + INFINITY};
  WX_UNROLL
  for (int pair = 0; pair < count * count; ++pair) {
    const Reals *x = edges + pair / count * 3, *y = edges + 12 + pair % count * 3;
    if (dim == 2) {
      least[0] = atMost(x[0] * y[1] - x[1] * y[0], least[0]);
      continue;
    }
    const Reals normal[3] = {x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]};
    WX_UNROLL
    for (int k = 0; k < 4; ++k) least[k] = atMost(dotOf(normal, edges + 24 + 3 * k, 3), least[k]);
  }
  return atMost(atMost(least[0], least[1]), atMost(least[2], least[3]));
}

// The corners of a tight cell go halfway to the mean of their neighbours. `own` points to this node.
WX_INLINE float4 easedNode(const Layout* layout, int dim, int4 node, WX_GLOBAL const float4* own) {
  float4 around = splat(0.0f);
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis)
    around += own[toNext(layout, node, axis)] + own[toPrevious(layout, node, axis)];
  return 0.5f * own[0] + around * (0.25f / (float)dim);
}

WX_END_MATH
