#include "Components/Registrations/Presets.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"
#include "Common/Parameters/ParameterText.h"
#include "Components/Registrations/PresetBlocks.h"
#include "Components/Registrations/PresetLevels.h"
#include "PresetTexts.h"

namespace warpix {
namespace {

constexpr const char* severalMetrics = "MultiMetricMultiResolutionRegistration";

// A stored stage, and how it is fitted.
struct Recipe {
  const char *name, *text;
  LevelRule levels;
  void (*fitTransform)(ParameterMap& stage, const Geometry& fixed,
                       std::span<const double> voxelSizes) = nullptr;
  decltype(&fitFieldBlocks) fitBlocks = nullptr;
};

// Metric i reads image i, so each image gets the first metric, and a deformable stage's penalty follows them.
void serveImages(ParameterMap& stage, size_t count, bool hasPenalty) {
  const std::vector<std::string> stored = stage.list<std::string>("Metric");
  std::vector<std::string> metrics(count, stored[0]);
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

// Linear stages begin with more than the start has seen.
constexpr VoxelCount quick{1e6, 1e6}, beyondStart{128 * 128, 32 * 32 * 32};
// Noise draws a shift to half voxels, where interpolation lessens it. Planes have detail to spare for a blur;
// scans do not.
constexpr LevelRule linearLevels{quick, beyondStart, SIZE_MAX, 0.25, {1, 0}};
constexpr LevelRule levelsBeforeSpline{quick, beyondStart, 1, 0.25, {1, 0}};
constexpr LevelRule splineLevels{quick, {48 * 48, 20 * 20 * 20}, SIZE_MAX, 0.4};
constexpr LevelRule levelsBeforeField{mostDenseVoxels, beyondStart, 2, 0.25};
constexpr LevelRule fieldLevels{mostDenseVoxels, {24 * 24, 12 * 12 * 12}, SIZE_MAX, 0.5};

const std::vector<StoredPreset>& storedPresets() {
  static const std::vector<StoredPreset> presets{
      {"translation", {{"translation", translationPreset, linearLevels}}},
      {"rigid", {{"rigid", rigidPreset, linearLevels}}},
      {"similarity", {{"similarity", similarityPreset, linearLevels}}},
      {"affine", {{"affine", affinePreset, linearLevels}}},
      {"bspline",
       {{"affine", affinePreset, levelsBeforeSpline},
        {"bspline", bsplinePreset, splineLevels, fitBSplineGrid, fitSplineBlocks}}},
      {"accurate",
       {{"accurate (affine)", accurate_affinePreset, levelsBeforeField},
        {"accurate (deformable)", accurate_deformablePreset, fieldLevels, fitFieldGrid, fitFieldBlocks}}}};
  return presets;
}

// A number of iterations that is set for the finest level holds for the blocks too.
void followIterations(ParameterMap& stage, const ParameterMap& changes) {
  const std::vector<int> asked = changes.list<int>("MaximumNumberOfIterations");
  if (asked.empty()) return;
  asked.back() > 0 ? stage.set("BlockIterations", asked.back()) : stage.erase("BlockVoxelSizes");
}

ParameterMap stageOf(const Recipe& recipe, const PresetSubject& subject, const Overrides& overrides,
                     size_t number, bool isLast) {
  ParameterMap stage = parseParameters(recipe.text, fmt::format("preset {}", recipe.name));
  const ParameterMap changes = overrides.of(number);
  const std::optional<double> finest = changes.find<double>("FinestVoxelSize");
  if (finest && !(*finest > 0 && std::isfinite(*finest)))
    changes.reject("FinestVoxelSize", "must be a length above 0.");
  const std::optional<double> overview = overviewSizeOf(subject);
  const auto [fixed, moving] =
      overview ? subject.reduce(*overview) : std::pair{subject.fixed, subject.moving};
  const std::vector<double> sizes =
      voxelSizesOf(recipe.levels, fixed, moving, changes.find<int>("NumberOfResolutions"), finest);
  fitLevels(stage, sizes, fixed, moving, recipe.levels);
  const bool isDeformable = recipe.fitTransform != nullptr;
  if (isDeformable) recipe.fitTransform(stage, fixed, sizes);
  if (overview) stage.set("OverviewVoxelSize", *overview);
  if (overview && isDeformable && subject.endsJob) recipe.fitBlocks(stage, subject, *overview, finest);
  if (subject.imageCount > 1) serveImages(stage, subject.imageCount, isDeformable);
  stage.set("UseAllChannels", true);
  stage.set("ResultImageFormat", subject.resultFormat);
  if (!isLast) stage.set("WriteResultImage", false);
  if (stage.has("BlockVoxelSizes")) followIterations(stage, changes);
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

bool countsVoxels(const Overrides& overrides) {
  return std::ranges::any_of(overrides.keys(), [](const std::string& key) {
    return key.ends_with("Schedule") || key.ends_with("InVoxels") || key.ends_with("SampleGridSpacing") ||
           key == "CenterOfRotation";
  });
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
