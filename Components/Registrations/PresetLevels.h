#pragma once

// Fits a preset's levels and grids to the sizes of the images.

#include <span>

#include "Common/Parameters/ParameterMap.h"
#include "warpix/Geometry.h"

namespace warpix {

// Numbers of voxels, in 2-D and in 3-D.
struct VoxelCount {
  double inPlane = 0, inSpace = 0;

  double on(const Geometry& grid) const { return grid.dimension == 2 ? inPlane : inSpace; }
};

// Of a dense level or a block. So many fit a small device.
constexpr VoxelCount mostDenseVoxels{4e6, 12e6};

double voxelCountAt(const Geometry& grid, double voxelSize);
// That both images resolve, unless a coarser one is asked for.
double finestSizeOf(const Geometry& fixed, const Geometry& moving, std::optional<double> asked);

struct LevelRule {
  VoxelCount most{}, fewest{};  // at the finest and at the coarsest level
  size_t mostLevels = 0;        // counted from the coarsest
  double stepInVoxels = 0;
  VoxelCount leastBlur{};  // in voxels of the finest level
};

// The voxel sizes of the levels, coarsest first. They double from the finest that both images resolve and
// that the rule affords, for as long as each image keeps enough voxels for several windows along a side.
std::vector<double> voxelSizesOf(const LevelRule& rule, const Geometry& fixed, const Geometry& moving,
                                 std::optional<int> askedLevels, std::optional<double> askedFinest);

void fitLevels(ParameterMap& stage, std::span<const double> voxelSizes, const Geometry& fixed,
               const Geometry& moving, const LevelRule& rule);
void fitBSplineGrid(ParameterMap& stage, const Geometry& fixed, std::span<const double> voxelSizes);
void fitFieldGrid(ParameterMap& stage, const Geometry& fixed, std::span<const double> voxelSizes);

}  // namespace warpix
