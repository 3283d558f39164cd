#pragma once

#include "Common/Backend.h"
#include "Common/Image.h"
#include "Components/Resamplers/ResampleMath.h"
#include "Components/Transforms/DeviceChain.h"

namespace warpix {

// One tile of a resampling, ready for a back end.
struct Tile {
  math::ResampleTile plan;
  int dimension, order;
  Region region;  // of the result
  PlacedChain placed;
  Buffer nodes, source;

  // For settle(): from the tile's indices to the world, and from the world to the source part's indices.
  const TransformChain* chain;
  AffineMap indexToWorld, worldToSource;

  // Places a doubtful voxel of the tile in double.
  math::SettledVoxel settle(math::int4 voxel) const;
};

// These fill the tile's region of the result, and return how many values were clipped.
int64_t resampleNatively(Tile tile, const Image& result);
int64_t resampleOnDevice(Backend& backend, const Tile& tile, const Image& result);

}  // namespace warpix
