#include "Components/Registrations/Presets.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "Common/Base/Error.h"
#include "Common/Image/PixelType.h"
#include "Common/Image/Space.h"
#include "Common/Parameters/ParameterText.h"
#include "PresetTexts.h"

namespace warpix {
namespace {

// The factor that brings an axis nearest to this voxel size, and leaves a few voxels of it.
double factorFor(const Geometry& grid, int axis, double voxelSize) {
  constexpr int64_t fewestVoxels = 4;
  const auto largest = static_cast<double>(std::max<int64_t>(grid.size[axis] / fewestVoxels, 1));
  return std::clamp(std::round(voxelSize / grid.spacing[axis]), 1.0, largest);
}

double voxelCountAt(const Geometry& grid, double voxelSize) {
  double count = 1;
  for (int axis = 0; axis < grid.dimension; ++axis)
    count *= std::floor(static_cast<double>(grid.size[axis]) / factorFor(grid, axis, voxelSize));
  return count;
}

bool bothKeep(double voxelCount, const Geometry& fixed, const Geometry& moving, double voxelSize) {
  return std::min(voxelCountAt(fixed, voxelSize), voxelCountAt(moving, voxelSize)) >= voxelCount;
}

// The voxel sizes of the levels, coarsest first. They double from the finest that both images resolve and
// that fits a small device, for as long as each image keeps enough voxels for several windows along a side.
std::vector<double> voxelSizesOf(const Geometry& fixed, const Geometry& moving) {
  constexpr size_t mostLevels = 8;
  const double most = fixed.dimension == 2 ? 4e6 : 12e6,
               fewest = fixed.dimension == 2 ? 24 * 24 : 12 * 12 * 12;
  double finest = std::max(finestSpacingOf(fixed), finestSpacingOf(moving));
  for (int tries = 0; tries < 64 && voxelCountAt(fixed, finest) > most; ++tries)
    finest += finestSpacingOf(fixed);
  std::vector sizes{finest};
  while (sizes.size() < mostLevels && bothKeep(fewest, fixed, moving, 2 * sizes[0]))
    sizes.insert(sizes.begin(), 2 * sizes[0]);
  return sizes;
}

// Two levels, from the coarsest that shows more than the start has seen.
std::span<const double> affineSizesAmong(std::span<const double> sizes, const Geometry& fixed,
                                         const Geometry& moving) {
  const double fewest = fixed.dimension == 2 ? 128 * 128 : 32 * 32 * 32;
  while (sizes.size() > 1 && !bothKeep(fewest, fixed, moving, sizes[0])) sizes = sizes.subspan(1);
  return sizes.first(std::min<size_t>(sizes.size(), 2));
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
  if (values.size() < levels) values.insert(values.begin(), levels - values.size(), values.front());
  stage.set(key, std::vector(values.end() - static_cast<ptrdiff_t>(levels), values.end()));
}

std::vector<double> factorsOf(const Geometry& grid, std::span<const double> voxelSizes) {
  return perLevelAndAxis(voxelSizes, grid.dimension,
                         [&](int axis, double size) { return factorFor(grid, axis, size); });
}

// Less blur than the pyramid's default, since windows are only a few voxels wide. Some is left at full
// size, or interpolation would smooth the noise at some shifts and not at others.
void fitPyramid(ParameterMap& stage, const std::string& pyramid, const Geometry& grid,
                std::span<const double> voxelSizes) {
  stage.set(pyramid + "RescaleSchedule", factorsOf(grid, voxelSizes));
  stage.set(pyramid + "SmoothingSchedule",
            perLevelAndAxis(voxelSizes, grid.dimension, [&](int axis, double size) {
              return std::max(0.35 * factorFor(grid, axis, size), 0.5) * grid.spacing[axis];
            }));
}

void fitLevels(ParameterMap& stage, std::span<const double> voxelSizes, const Geometry& fixed,
               const Geometry& moving, double stepInVoxels) {
  stage.set("NumberOfResolutions", static_cast<int>(voxelSizes.size()));
  fitPyramid(stage, "FixedImagePyramid", fixed, voxelSizes);
  fitPyramid(stage, "MovingImagePyramid", moving, voxelSizes);
  std::vector<double> steps(voxelSizes.begin(), voxelSizes.end());
  for (double& step : steps) step *= stepInVoxels;
  stage.set("MaximumStepLength", steps);
  fitList(stage, "MaximumNumberOfIterations", voxelSizes.size());
}

// Cells of equal physical size on all axes, unless the voxels are too coarse to determine them.
void fitBSplineStage(ParameterMap& stage, const Geometry& fixed) {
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

void fitAccurateStages(ParameterMap& affine, ParameterMap& deformable, const Geometry& fixed,
                       const Geometry& moving) {
  const std::vector<double> sizes = voxelSizesOf(fixed, moving);
  fitLevels(affine, affineSizesAmong(sizes, fixed, moving), fixed, moving, 0.25);
  fitLevels(deformable, sizes, fixed, moving, 0.5);
  for (const char* key : {"Metric1Weight", "LocalCorrelationRadius"}) fitList(deformable, key, sizes.size());
  deformable.set("GridSpacingSchedule", factorsOf(fixed, sizes));
}

std::vector<ParameterMap> storedStages(const std::string& name, const Geometry& fixed,
                                       const Geometry& moving) {
  if (name == "accurate") {
    std::vector stages{parseParameters(accurate_affinePreset, "preset accurate (affine)"),
                       parseParameters(accurate_deformablePreset, "preset accurate (deformable)")};
    fitAccurateStages(stages[0], stages[1], fixed, moving);
    return stages;
  }
  if (name == "rigid") return {parseParameters(rigidPreset, "preset rigid")};
  ParameterMap affine = parseParameters(affinePreset, "preset affine");
  if (name == "affine") return {affine};
  affine.set("WriteResultImage", false);
  ParameterMap bspline = parseParameters(bsplinePreset, "preset bspline");
  fitBSplineStage(bspline, fixed);
  return {affine, bspline};
}

}  // namespace

std::vector<std::string> presetNames() { return {"rigid", "affine", "bspline", "accurate"}; }

std::vector<ParameterMap> presetStages(const std::string& name, const Geometry& fixed,
                                       const ImageInfo& moving, const std::string& format) {
  if (const std::vector<std::string> names = presetNames(); std::ranges::count(names, name) == 0)
    throw Error(R"(There is no preset "{}". Choose from: {}.)", name, fmt::join(names, ", "));
  std::vector<ParameterMap> stages = storedStages(name, fixed, moving.geometry);
  for (ParameterMap& stage : stages) {
    stage.set("ResultImagePixelType", nameOf(moving.pixelType));
    stage.set("ResultImageFormat", format);
    // The log echoes a stage's text, which must show the values that were used.
    stage = parseParameters(formatParameters(stage), stage.source());
  }
  return stages;
}

}  // namespace warpix
