// Defines: DIM. The update has a plane for each axis.

#include "Components/Filters/TileFilter.cl"
#include "Components/Models/FlowMath.h"

__kernel void turnSteps(FlowGrid grid, __global const float4* restrict nodes, __global float4* restrict steps,
                        __global float* restrict updates) {
  if (get_global_id(0) >= grid.nodeCount) return;
  const int at = get_global_id(0);
  const Layout* layout = &grid.nodes.layout;
  const int4 node = nodeAt(layout->size, at);
  const float4 own = steps[at];
  steps[at] = splat(0.0f);
  const float step[3] = {own.x, own.y, own.z};
  float alongSlopes[3], update[3];
  WX_UNROLL
  for (int axis = 0; axis < DIM; ++axis)
    alongSlopes[axis] = sumOfLanes(
        own * slopeAt(nodes + at, toPrevious(layout, node, axis), toNext(layout, node, axis)), DIM);
  turnStep(&grid, DIM, step, alongSlopes, 0.0f, update);
  WX_UNROLL
  for (int axis = 0; axis < DIM; ++axis) updates[axis * grid.nodeCount + at] = update[axis];
}

// A group for each tile.
__kernel void composeUpdates(FlowGrid grid, int radius, __global const float* restrict taps,
                             __global const float* restrict updates, __global const float4* restrict nodes,
                             __global float4* restrict composed, __local float4* staged) {
  const Layout* layout = &grid.nodes.layout;
  const Tile tile = ownTile(layout->size, radius);
  const int reach = DIM > 2 ? radius : 0;
  _Pragma("unroll 1") for (int i = get_local_id(0); i < tile.stagedCount; i += get_local_size(0)) {
    __global const float* column =
        updates + offsetOf(layout, 2, clamp(stagedVoxel(&tile, i), (int4)(0), layout->size - 1));
    float4 sum = splat(0.0f);
    for (int z = -reach; z <= reach; ++z) {
      __global const float* at =
          column + clamp(tile.corner.z + z, 0, layout->size.z - 1) * layout->sliceStride;
      sum += makeFloat4(at[0], at[grid.nodeCount], DIM > 2 ? at[2 * grid.nodeCount] : 0.0f, 0.0f) *
             (DIM > 2 ? taps[abs(z)] : 1.0f);
    }
    staged[i] = sum;
  }
  sumColumns(&tile, taps, staged);
  _Pragma("unroll 1") for (int i = get_local_id(0); i < TileWidth * TileHeight; i += get_local_size(0)) {
    const int4 node = tileVoxel(&tile, i);
    if (!allLanes(node < layout->size, 2)) continue;
    const float4 update = sumRow(&tile, taps, staged, i);
    const float4 from = clamped4(toFloat4(node) + update, lastPositionIn(layout));
    composed[offsetOf(layout, DIM, node)] =
        multiply(&grid.toWorld, DIM, update) + gridJet(nodes, &grid.nodes, DIM, 1, from).value;
  }
}

// A group marks the tight ones among the cells around its nodes. `easedCount` may be null.
__kernel void easeCells(FlowGrid grid, float leastDeterminant, __global const float4* restrict composed,
                        __global float4* restrict nodes, __global int* easedCount) {
  __local uchar isTight[MarkedCells];
  const Layout* layout = &grid.nodes.layout;
  const int4 span = markedSpanOf(DIM), halo = span - easedSpanOf(DIM);
  const int4 first = nodeAt(easingGroupsOf(layout->size, DIM), get_group_id(0)) * easedSpanOf(DIM) - halo;
  _Pragma("unroll 1") for (int i = get_local_id(0); i < MarkedCells; i += get_local_size(0)) {
    const int4 cell = first + nodeAt(span, i);
    isTight[i] = 0;
    if (!allLanes((cell >= 0) & (cell + 1 < layout->size), DIM)) continue;
    float corners[3 << DIM], edges[36];
    WX_UNROLL
    for (int corner = 0; corner < 1 << DIM; ++corner) {
      const float4 own = composed[offsetOf(layout, DIM, cell) + toCorner(layout, corner)];
      corners[3 * corner] = own.x, corners[3 * corner + 1] = own.y, corners[3 * corner + 2] = own.z;
    }
    findEdges(&grid, DIM, corners, edges);
    isTight[i] = leastDeterminantOf(edges, DIM, 0.0f) < leastDeterminant;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const Layout marks = {span, 0, span.x, span.x * span.y};
  _Pragma("unroll 1") for (int i = get_local_id(0); i < MarkedCells; i += get_local_size(0)) {
    const int4 node = first + nodeAt(span, i);
    if (!allLanes((node > first) & (node < layout->size), DIM)) continue;
    int isEased = 0;
    WX_UNROLL
    for (int corner = 0; corner < 1 << DIM; ++corner) isEased |= isTight[i - toCorner(&marks, corner)];
    const long at = offsetOf(layout, DIM, node);
    nodes[at] = isEased ? easedNode(layout, DIM, node, composed + at) : composed[at];
    if (isEased && easedCount) atomic_inc(easedCount);
  }
}
