#pragma once

#include "Components/Quality/ComparedPair.h"

namespace warpix {

// A label's surface is its voxels that have a face on another label or on the image's border. Each voxel of
// either surface has a distance to the nearest of the other, and these count together.
struct LabelScores {
  std::vector<int64_t> labels;  // those that both maps have, but 0
  // Of each of them. The distances are NaN in a series, and where the label misses the fixed map's grid.
  std::vector<Change> dice, meanSurfaceDistance, hausdorff95;
};

// Reads the maps in parts. If the surfaces do not fit the memory, the distances are those of a random sample
// of their voxels, each to the whole other surface.
LabelScores scoreLabels(const ComparedPair& pair);

}  // namespace warpix
