#pragma once

#include "Components/Blocks/BlockGrid.h"
#include "Components/Registrations/Inputs.h"

namespace warpix {

struct BlockLevel {
  double voxelSize;
  int iterations;
  Geometry voxels;  // of the fixed image
  BlockGrid grid;
  int64_t blockVoxels;  // at most

  double work() const { return static_cast<double>(voxels.voxelCount()) * iterations; }
};

inline bool goesOnInBlocks(const ParameterMap& keys) { return keys.has("BlockVoxelSizes"); }

// The levels that follow the last stage's own, coarsest first. Throws Error for a wrong key.
std::vector<BlockLevel> planBlocks(std::span<const StagePlan> stages, const Source& fixed,
                                   bool usesDirectionCosines);

}  // namespace warpix
