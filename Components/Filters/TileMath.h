#pragma once

#include "Common/Compute/CompatMath.h"

WX_BEGIN_MATH

// The voxels of a slice that a group filters in TileFilter.cl, and the radius that fits any local memory.
enum { TileWidth = 32, TileHeight = 16, WidestTiledRadius = 4 };

WX_INLINE int4 tilesOf(int4 size) {
  return makeInt4((intLane(size, 0) + TileWidth - 1) / TileWidth,
                  (intLane(size, 1) + TileHeight - 1) / TileHeight, intLane(size, 2), 1);
}

// The float4 that a group needs: the tile with its halo, and then with that along x only.
WX_INLINE int stagedCountOf(int radius) { return (TileWidth + 2 * radius) * 2 * (TileHeight + radius); }

WX_END_MATH
