#pragma once

// One step of a flow: the transform T, a grid of order 1, becomes T(y + update(y)).

#include "Components/Transforms/GridMath.h"
#include "Components/Transforms/NeighbourMath.h"

WX_BEGIN_MATH

// In this order, each over all nodes. The update is smoothed after the first.
enum { TurnStep = 0, ComposeUpdate = 1, MarkTightCells = 2, EaseTightCells = 3 };

typedef struct {
  NodeGrid nodes;
  Matrix3 toCells, toWorld;  // for vectors
  long nodeCount;
  float perCellVolume;  // signed
  float leastDeterminant;
} FlowGrid;

typedef struct {
  WX_GLOBAL float4* nodes;
  WX_GLOBAL float4* step;
  WX_GLOBAL float* update;  // in cells, a plane for each axis
  WX_GLOBAL float4* composed;
  WX_GLOBAL uchar* isTight;  // each cell, at its first node
} FlowData;

// The optimizer steps against the gradient with respect to T. That with respect to the update is the
// transposed Jacobian of T times it. The step keeps its length, up to half a cell.
WX_INLINE void turnStep(const FlowGrid* grid, const FlowData* data, int dim, int4 node, long at) {
  const float4 step = data->step[at];
  data->step[at] = splat(0.0f);
  float4 perCell = splat(0.0f), turned = step;
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis) {
    const int next = toNext(&grid->nodes.layout, node, axis),
              previous = toPrevious(&grid->nodes.layout, node, axis);
    const float4 change = data->nodes[at + next] - data->nodes[at + previous];
    perCell +=
        unitVector(axis) * (sumOfLanes(change * step, dim) * (next != 0 && previous != 0 ? 0.5f : 1.0f));
  }
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis)
    turned += unitVector(axis) * sumOfLanes(grid->toCells.columns[axis] * perCell, dim);
  const float toLength =
      sqrt(sumOfLanes(step * step, dim) / greater(sumOfLanes(turned * turned, dim), 1e-30f));
  const float4 update = multiply(&grid->toCells, dim, turned) * toLength;
  const float toLimit = 0.5f / greater(largestLane(magnitudes(update)), 0.5f);
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis)
    data->update[axis * grid->nodeCount + at] = lane(update, axis) * toLimit;
}

WX_INLINE void composeUpdate(const FlowGrid* grid, const FlowData* data, int dim, int4 node, long at) {
  const float4 update = makeFloat4(data->update[at], data->update[grid->nodeCount + at],
                                   dim > 2 ? data->update[2 * grid->nodeCount + at] : 0.0f, 0.0f);
  const float4 from = clamped4(toFloat4(node) + update, lastPositionIn(&grid->nodes.layout));
  data->composed[at] =
      multiply(&grid->toWorld, dim, update) + gridJet(data->nodes, &grid->nodes, dim, 1, from).value;
}

// Within a cell, each column of the Jacobian is a weighted mean of the cell's edges along one axis. So no
// determinant in it is below the least of those of any three edges; its corners alone would not tell.
WX_INLINE float leastDeterminantIn(const FlowGrid* grid, WX_GLOBAL const float4* corner, int dim) {
  const int x = 1, y = grid->nodes.layout.rowStride, z = dim > 2 ? grid->nodes.layout.sliceStride : 0;
  const int edgesAlongY = dim > 2 ? 4 : 2, edgesAlongZ = dim > 2 ? 4 : 1;
  float4 alongX[4], alongY[4], alongZ[4];
  WX_UNROLL
  for (int i = 0; i < 4; ++i) {
    const int ofX = i % 2 * y + i / 2 * z, ofY = i % 2 * x + i / 2 * z, ofZ = i % 2 * x + i / 2 * y;
    alongX[i] = corner[ofX + x] - corner[ofX] + grid->toWorld.columns[0];
    alongY[i] = corner[ofY + y] - corner[ofY] + grid->toWorld.columns[1];
    alongZ[i] = (dim > 2 ? corner[ofZ + z] - corner[ofZ] + grid->toWorld.columns[2] : unitVector(2)) *
                grid->perCellVolume;
  }
  float4 rows[3];  // a lane for each edge along x
  WX_UNROLL
  for (int a = 0; a < 3; ++a)
    rows[a] = makeFloat4(lane(alongX[0], a), lane(alongX[1], a), lane(alongX[2], a), lane(alongX[3], a));
  float4 least = splat(INFINITY);
  WX_UNROLL
  for (int j = 0; j < edgesAlongY; ++j) {
    float4 normals[3];
    WX_UNROLL
    for (int a = 0; a < 3; ++a)
      normals[a] =
          rows[(a + 1) % 3] * lane(alongY[j], (a + 2) % 3) - rows[(a + 2) % 3] * lane(alongY[j], (a + 1) % 3);
    WX_UNROLL
    for (int k = 0; k < edgesAlongZ; ++k) {
      least = lesser4(least, normals[0] * lane(alongZ[k], 0) + normals[1] * lane(alongZ[k], 1) +
                                 normals[2] * lane(alongZ[k], 2));
    }
  }
  return lesser(-largestLane(-least), lane(least, 3));
}

WX_INLINE void markTightCell(const FlowGrid* grid, const FlowData* data, int dim, int4 node, long at) {
  data->isTight[at] = allLanes(node + 1 < grid->nodes.layout.size, dim) &&
                      leastDeterminantIn(grid, data->composed + at, dim) < grid->leastDeterminant;
}

// The corners of a tight cell go halfway to the mean of their neighbours.
WX_INLINE void easeNode(const FlowGrid* grid, const FlowData* data, int dim, int4 node, long at) {
  const Layout* layout = &grid->nodes.layout;
  const int x = toPrevious(layout, node, 0), y = toPrevious(layout, node, 1), z = toPrevious(layout, node, 2);
  int isTight = 0;
  WX_UNROLL
  for (int i = 0; i < 1 << dim; ++i) isTight |= data->isTight[at + (i % 2 * x + i / 2 % 2 * y + i / 4 * z)];
  float4 eased = data->composed[at];
  if (isTight != 0) {
    float4 around = splat(0.0f);
    WX_UNROLL
    for (int axis = 0; axis < dim; ++axis)
      around += data->composed[at + toNext(layout, node, axis)] +
                data->composed[at + toPrevious(layout, node, axis)];
    eased = 0.5f * eased + around * (0.25f / (float)dim);
  }
  data->nodes[at] = eased;
}

WX_INLINE void runFlowPass(const FlowGrid* grid, const FlowData* data, int dim, int pass, int4 node) {
  const long at = offsetOf(&grid->nodes.layout, dim, node);
  if (pass == TurnStep) turnStep(grid, data, dim, node, at);
  if (pass == ComposeUpdate) composeUpdate(grid, data, dim, node, at);
  if (pass == MarkTightCells) markTightCell(grid, data, dim, node, at);
  if (pass == EaseTightCells) easeNode(grid, data, dim, node, at);
}

WX_END_MATH
