// A narrow, separable filter of vectors within another kernel, so that neither its input nor its output needs
// a pass of its own. A group takes a tile. The kernel stages sums along z for the tile and its halo, calls
// sumColumns(), and takes each voxel's sumRow(). `taps` has the weights at offsets 0, 1 and so on, or is null
// for plain sums.

#pragma once

#include "Common/Compute/GridItems.cl"
#include "Components/Filters/TileMath.h"

typedef struct {
  int4 corner;
  int radius, pitch, stagedCount;
} Tile;

WX_INLINE Tile ownTile(int4 size, int radius) {
  const int pitch = TileWidth + 2 * radius;
  const Tile tile = {nodeAt(tilesOf(size), get_group_id(0)) * (int4)(TileWidth, TileHeight, 1, 0), radius,
                     pitch, pitch * (TileHeight + 2 * radius)};
  return tile;
}

// These may lie beyond the image.
WX_INLINE int4 stagedVoxel(const Tile* tile, int i) {
  const int row = (uint)i / (uint)tile->pitch;
  return tile->corner + (int4)(i - row * tile->pitch - tile->radius, row - tile->radius, 0, 0);
}

WX_INLINE int4 tileVoxel(const Tile* tile, int i) {
  return tile->corner + (int4)(i % TileWidth, i / TileWidth, 0, 0);
}

WX_INLINE float4 sumAround(__local const float4* centre, int stride, int radius, __global const float* taps) {
  float4 sum = centre[0] * (taps ? taps[0] : 1.0f);
  _Pragma("unroll 1") for (int i = 1; i <= radius; ++i) {
    sum += (centre[-i * stride] + centre[i * stride]) * (taps ? taps[i] : 1.0f);
  }
  return sum;
}

// All work-items must call it.
WX_INLINE void sumColumns(const Tile* tile, __global const float* taps, __local float4* staged) {
  barrier(CLK_LOCAL_MEM_FENCE);
  _Pragma("unroll 1") for (int i = get_local_id(0); i < tile->pitch * TileHeight; i += get_local_size(0)) {
    staged[tile->stagedCount + i] =
        sumAround(staged + tile->radius * tile->pitch + i, tile->pitch, tile->radius, taps);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

WX_INLINE float4 sumRow(const Tile* tile, __global const float* taps, __local const float4* staged, int i) {
  return sumAround(staged + tile->stagedCount + i / TileWidth * tile->pitch + i % TileWidth + tile->radius, 1,
                   tile->radius, taps);
}
