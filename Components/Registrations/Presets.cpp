#include "Components/Registrations/Presets.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"
#include "Common/Image/Space.h"
#include "Common/Parameters/ParameterText.h"
#include "PresetTexts.h"

namespace warpix {
namespace {

constexpr const char* severalMetrics = "MultiMetricMultiResolutionRegistration";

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

// Numbers of voxels, in 2-D and in 3-D.
struct VoxelCount {
  double inPlane, inSpace;

  double on(const Geometry& grid) const { return grid.dimension == 2 ? inPlane : inSpace; }
};

// A stored stage, and how its levels are chosen.
struct Recipe {
  const char *name, *text;
  VoxelCount most, fewest;  // at the finest and at the coarsest level
  size_t mostLevels;        // counted from the coarsest
  double stepInVoxels;
  double leastBlurInPlane = 0;  // in voxels of the finest level
  void (*fitTransform)(ParameterMap& stage, const Geometry& fixed,
                       std::span<const double> voxelSizes) = nullptr;
};

// The voxel sizes of the levels, coarsest first. They double from the finest that both images resolve and
// that the recipe affords, for as long as each image keeps enough voxels for several windows along a side.
std::vector<double> voxelSizesOf(const Recipe& recipe, const Geometry& fixed, const Geometry& moving,
                                 std::optional<int> askedLevels) {
  constexpr size_t mostLevels = 8;
  double finest = std::max(finestSpacingOf(fixed), finestSpacingOf(moving));
  for (int tries = 0; tries < 64 && voxelCountAt(fixed, finest) > recipe.most.on(fixed); ++tries)
    finest += finestSpacingOf(fixed);
  std::vector sizes{finest};
  const auto wantsMore = [&] {
    // The plan refuses an absurd number, in its own words.
    if (askedLevels) return std::ssize(sizes) < std::min(*askedLevels, 64);
    return sizes.size() < mostLevels && bothKeep(recipe.fewest.on(fixed), fixed, moving, 2 * sizes[0]);
  };
  while (wantsMore()) sizes.insert(sizes.begin(), 2 * sizes[0]);
  if (!askedLevels) sizes.resize(std::min(sizes.size(), recipe.mostLevels));
  return sizes;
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
  return perLevelAndAxis(voxelSizes, grid.dimension,
                         [&](int axis, double size) { return factorFor(grid, axis, size); });
}

// Less blur than the pyramid's default, since windows are only a few voxels wide. Some is left at full
// size, or interpolation would smooth the noise at some shifts and not at others.
void fitPyramid(ParameterMap& stage, const std::string& pyramid, const Geometry& grid,
                std::span<const double> voxelSizes, double leastBlur) {
  stage.set(pyramid + "RescaleSchedule", factorsOf(grid, voxelSizes));
  stage.set(pyramid + "SmoothingSchedule",
            perLevelAndAxis(voxelSizes, grid.dimension, [&](int axis, double size) {
              return std::max(std::max(0.35 * factorFor(grid, axis, size), 0.5) * grid.spacing[axis],
                              leastBlur * voxelSizes.back());
            }));
}

void fitLevels(ParameterMap& stage, std::span<const double> voxelSizes, const Geometry& fixed,
               const Geometry& moving, const Recipe& recipe) {
  stage.set("NumberOfResolutions", static_cast<int>(voxelSizes.size()));
  const double leastBlur = fixed.dimension == 2 ? recipe.leastBlurInPlane : 0;
  fitPyramid(stage, "FixedImagePyramid", fixed, voxelSizes, leastBlur);
  fitPyramid(stage, "MovingImagePyramid", moving, voxelSizes, leastBlur);
  std::vector<double> steps(voxelSizes.begin(), voxelSizes.end());
  for (double& step : steps) step *= recipe.stepInVoxels;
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
}

// Metric i reads image i, so each image gets the first metric, and a deformable stage's penalty follows them.
void serveImages(ParameterMap& stage, size_t count, bool hasPenalty) {
  const std::vector<std::string> stored = stage.list<std::string>("Metric");
  std::vector<std::string> metrics(count, stored[0]);
  stage.erase("Metric2Weight");
  if (hasPenalty) {
    metrics.push_back(stored[1]);
    stage.set(fmt::format("Metric{}Weight", count), stage.list<double>("Metric1Weight"));
  }
  for (size_t i = 0; i < count; ++i)
    stage.set(fmt::format("Metric{}Weight", i), 1 / static_cast<double>(count));
  stage.set("Metric", metrics);
  stage.set("Registration", severalMetrics);
  for (const char* key : {"FixedImagePyramid", "MovingImagePyramid"})
    stage.set(key, std::vector(count, stage.require<std::string>(key)));
}

// The points become one more metric. In a linear stage it yields to the images where they have structure. A
// deformable stage can satisfy both.
void addPoints(ParameterMap& stage, const ParameterMap& changes, double finestVoxel, bool isDeformable) {
  const double weightPerVoxel = isDeformable ? 0.3 : 0.03;
  constexpr const char* metric = "CorrespondingPointsEuclideanDistanceMetric";
  std::vector<std::string> metrics = stage.list<std::string>("Metric");
  if (std::ranges::count(metrics, metric) > 0) return;
  if (!stage.has("Metric0Weight")) stage.set("Metric0Weight", 1);
  if (const std::string key = fmt::format("Metric{}Weight", metrics.size()); !changes.has(key))
    stage.set(key, weightPerVoxel / finestVoxel);
  metrics.emplace_back(metric);
  stage.set("Metric", metrics);
  stage.set("Registration", severalMetrics);
}

struct StoredPreset {
  std::string name;
  std::vector<Recipe> stages;
};

const std::vector<StoredPreset>& storedPresets() {
  static const std::vector<StoredPreset> presets = [] {
    // The finest levels of "accurate" fit a small device. Linear stages begin with more than the start has
    // seen.
    constexpr VoxelCount quick{1e6, 1e6}, full{4e6, 12e6}, beyondStart{128 * 128, 32 * 32 * 32};
    constexpr size_t all = SIZE_MAX;
    // Noise draws a shift to half voxels, where interpolation lessens it. Planes have detail to spare for a
    // blur; scans do not.
    const auto linear = [&](const char* name, const char* text) {
      return Recipe{name, text, quick, beyondStart, all, 0.25, 1};
    };
    return std::vector<StoredPreset>{
        {"translation", {linear("translation", translationPreset)}},
        {"rigid", {linear("rigid", rigidPreset)}},
        {"similarity", {linear("similarity", similarityPreset)}},
        {"affine", {linear("affine", affinePreset)}},
        {"bspline",
         {{"affine", affinePreset, quick, beyondStart, 1, 0.25, 1},
          {"bspline", bsplinePreset, quick, {48 * 48, 20 * 20 * 20}, all, 0.4, 0, fitBSplineGrid}}},
        {"accurate",
         {{"accurate (affine)", accurate_affinePreset, full, beyondStart, 2, 0.25},
          {"accurate (deformable)",
           accurate_deformablePreset,
           full,
           {24 * 24, 12 * 12 * 12},
           all,
           0.5,
           0,
           fitFieldGrid}}}};
  }();
  return presets;
}

ParameterMap stageOf(const Recipe& recipe, const PresetSubject& subject, const Overrides& overrides,
                     size_t number, bool isLast) {
  ParameterMap stage = parseParameters(recipe.text, fmt::format("preset {}", recipe.name));
  const ParameterMap changes = overrides.of(number);
  const std::vector<double> sizes =
      voxelSizesOf(recipe, subject.fixed, subject.moving, changes.find<int>("NumberOfResolutions"));
  fitLevels(stage, sizes, subject.fixed, subject.moving, recipe);
  const bool isDeformable = recipe.fitTransform != nullptr;
  if (isDeformable) recipe.fitTransform(stage, subject.fixed, sizes);
  if (subject.imageCount > 1) serveImages(stage, subject.imageCount, isDeformable);
  stage.set("ResultImageFormat", subject.resultFormat);
  if (!isLast) stage.set("WriteResultImage", false);
  overrides.apply(number, stage);
  if (subject.hasPoints) addPoints(stage, changes, sizes.back(), isDeformable);
  return withItsText(stage, stage.source());
}

}  // namespace

std::vector<std::string> presetNames() {
  std::vector<std::string> names;
  std::ranges::transform(storedPresets(), std::back_inserter(names), &StoredPreset::name);
  return names;
}

void addPreset(const std::string& name, const PresetSubject& subject, const Overrides& overrides,
               std::vector<ParameterMap>& stages) {
  const auto preset = std::ranges::find(storedPresets(), lowerCase(name), &StoredPreset::name);
  if (preset == storedPresets().end())
    throw Error(R"(There is no preset "{}". Choose from: {}.)", name, fmt::join(presetNames(), ", "));
  for (const Recipe& recipe : preset->stages)
    stages.push_back(stageOf(recipe, subject, overrides, stages.size(), &recipe == &preset->stages.back()));
}

}  // namespace warpix
