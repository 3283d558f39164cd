#pragma once

#include "Common/Compute/Backend.h"
#include "Common/Image/Image.h"
#include "Components/Inverses/Inverse.h"
#include "Components/Resamplers/ResampleMath.h"
#include "Components/Resamplers/WarpReport.h"
#include "Components/Transforms/DeviceChain.h"

namespace warpix {

// One tile of a resampling, ready for a back end.
struct Tile {
  math::ResampleTile plan;
  int dimension;
  std::optional<int> reading;  // see ResampleMath.h; none for a Jacobian
  Region region;               // of the whole result
  PlacedChain placed;
  Buffer nodes, source, folds;
  Buffer keptResult;  // if set, the result's pixels are here, on the device

  // For doubtful voxels. With an `inverse`, the tile's voxels are the chain's targets.
  const TransformChain* chain;
  const InverseChain* inverse;
  AffineMap indexToWorld, worldToSource;
  WarpReport* report;

  // These take a voxel of the tile, and work in double.
  math::SettledVoxel settle(math::int4 voxel) const;
  math::Matrix3 settleJacobian(math::int4 voxel) const;
};

// These fill `place`, a region of the result with the tile's size.
void resampleNatively(Tile tile, const Image& result, const Region& place);
void resampleOnDevice(Backend& backend, const Tile& tile, const Image& result, const Region& place);

}  // namespace warpix
