#include "Components/Registrations/PresetLevels.h"

#include <algorithm>
#include <cmath>

#include "Common/Image/Reduced.h"
#include "Common/Image/Space.h"

namespace warpix {
namespace {

bool bothKeep(double voxelCount, const Geometry& fixed, const Geometry& moving, double voxelSize) {
  return std::min(voxelCountAt(fixed, voxelSize), voxelCountAt(moving, voxelSize)) >= voxelCount;
}

template <class ValueAt>
std::vector<double> perLevelAndAxis(std::span<const double> voxelSizes, int dimension,
                                    const ValueAt& valueAt) {
  std::vector<double> values;
  for (const double voxelSize : voxelSizes) {
    for (int axis = 0; axis < dimension; ++axis) values.push_back(valueAt(axis, voxelSize));
  }
  return values;
}

// A stored list ends with the finest level, and its first value serves all coarser ones.
void fitList(ParameterMap& stage, const char* key, size_t levels) {
  std::vector<double> values = stage.list<double>(key);
  if (values.empty()) return;
  if (values.size() < levels) values.insert(values.begin(), levels - values.size(), values.front());
  stage.set(key, std::vector(values.end() - static_cast<ptrdiff_t>(levels), values.end()));
}

std::vector<double> factorsOf(const Geometry& grid, std::span<const double> voxelSizes) {
  return perLevelAndAxis(voxelSizes, grid.dimension, [&](int axis, double size) {
    return static_cast<double>(factorFor(grid, axis, size));
  });
}

// Less blur than the pyramid's default, since windows are only a few voxels wide. Some is left at full
// size, or interpolation would smooth the noise at some shifts and not at others.
void fitPyramid(ParameterMap& stage, const std::string& pyramid, const Geometry& grid,
                std::span<const double> voxelSizes, double leastBlur) {
  stage.set(pyramid + "RescaleSchedule", factorsOf(grid, voxelSizes));
  stage.set(pyramid + "SmoothingSchedule",
            perLevelAndAxis(voxelSizes, grid.dimension, [&](int axis, double size) {
              return std::max(
                  std::max(0.35 * static_cast<double>(factorFor(grid, axis, size)), 0.5) * grid.spacing[axis],
                  leastBlur * voxelSizes.back());
            }));
}

}  // namespace

double voxelCountAt(const Geometry& grid, double voxelSize) {
  int64_t count = 1;
  for (int axis = 0; axis < grid.dimension; ++axis)
    count *= grid.size[axis] / factorFor(grid, axis, voxelSize);
  return static_cast<double>(count);
}

double finestSizeOf(const Geometry& fixed, const Geometry& moving, std::optional<double> asked) {
  return std::max({finestSpacingOf(fixed), finestSpacingOf(moving), asked.value_or(0)});
}

std::vector<double> voxelSizesOf(const LevelRule& rule, const Geometry& fixed, const Geometry& moving,
                                 std::optional<int> askedLevels, std::optional<double> askedFinest) {
  constexpr size_t mostLevels = 8;
  double finest = finestSizeOf(fixed, moving, askedFinest);
  for (int tries = 0; tries < 64 && voxelCountAt(fixed, finest) > rule.most.on(fixed); ++tries)
    finest += finestSpacingOf(fixed);
  std::vector sizes{finest};
  const auto wantsMore = [&] {
    // The plan refuses an absurd number, in its own words.
    if (askedLevels) return std::ssize(sizes) < std::min(*askedLevels, 64);
    return sizes.size() < mostLevels && bothKeep(rule.fewest.on(fixed), fixed, moving, 2 * sizes[0]);
  };
  while (wantsMore()) sizes.insert(sizes.begin(), 2 * sizes[0]);
  if (!askedLevels) sizes.resize(std::min(sizes.size(), rule.mostLevels));
  return sizes;
}

void fitLevels(ParameterMap& stage, std::span<const double> voxelSizes, const Geometry& fixed,
               const Geometry& moving, const LevelRule& rule) {
  stage.set("NumberOfResolutions", static_cast<int>(voxelSizes.size()));
  const double leastBlur = rule.leastBlur.on(fixed);
  fitPyramid(stage, "FixedImagePyramid", fixed, voxelSizes, leastBlur);
  fitPyramid(stage, "MovingImagePyramid", moving, voxelSizes, leastBlur);
  std::vector<double> steps(voxelSizes.begin(), voxelSizes.end());
  for (double& step : steps) step *= rule.stepInVoxels;
  stage.set("MaximumStepLength", steps);
  for (const char* key : {"MaximumNumberOfIterations", "Metric1Weight", "LocalCorrelationRadius"})
    fitList(stage, key, voxelSizes.size());
}

// Cells of equal physical size on all axes, unless the voxels are too coarse to determine them.
void fitBSplineGrid(ParameterMap& stage, const Geometry& fixed, std::span<const double> /*voxelSizes*/) {
  constexpr double cellsAlongLongestAxis = 20;
  constexpr double leastVoxelsPerCell = 8;
  double longest = 0;
  for (int axis = 0; axis < fixed.dimension; ++axis) {
    longest = std::max(longest, static_cast<double>(fixed.size[axis]) * fixed.spacing[axis]);
  }
  std::vector<double> voxels(fixed.dimension);
  for (int axis = 0; axis < fixed.dimension; ++axis) {
    voxels[axis] =
        std::max(leastVoxelsPerCell, std::round(longest / cellsAlongLongestAxis / fixed.spacing[axis]));
  }
  stage.set("FinalGridSpacingInVoxels", voxels);
}

void fitFieldGrid(ParameterMap& stage, const Geometry& fixed, std::span<const double> voxelSizes) {
  stage.set("GridSpacingSchedule", factorsOf(fixed, voxelSizes));
  stage.set("RivalResolutions", std::max<int64_t>(std::ssize(voxelSizes) - 2, 0));
  for (const char* key :
       {"RivalPenaltyFactor", "RivalLocalCorrelationRadius", "RivalInverseCorrelationWeight",
        "NoisyPenaltyFactor", "NoisyLocalContrastFloor", "NoisyUpdateSmoothingInCells", "NoisyAdamEpsilon"})
    fitList(stage, key, voxelSizes.size());
}

}  // namespace warpix
