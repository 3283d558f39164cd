#pragma once

// For chains that only the host can evaluate. It places each voxel of a block, and a back end interpolates.

#include "Components/Inverses/Inverse.h"
#include "Components/Resamplers/Warp.h"
#include "Components/Resamplers/WarpReport.h"

namespace warpix {

bool isPlacedByHost(const Warp& warp);

// A chain that equals the warp's, or its inverse, at the voxels of the block.
TransformChain placementOf(const Warp& warp, const InverseChain* inverse, const Region& block,
                           WarpReport& report);

// `result` covers `region` of the warp's grid.
void writeJacobiansOnHost(const Warp& warp, const Region& region, const Image& result);

}  // namespace warpix
