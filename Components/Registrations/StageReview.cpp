#include "Components/Registrations/StageReview.h"
#include "Common/Base/Words.h"

#include <algorithm>

#include "Components/Factory/Catalogue.h"
#include "Components/Models/InitialPose.h"
#include "Components/Registrations/MeshInputs.h"

namespace warpix {
namespace {

using Notes = std::vector<std::string>;

void noteOversizedRegion(const StagePlan& plan, const Geometry& fixed, Notes& notes) {
  if (!plan.keys.has("SampleRegionSize")) return;
  const Vector extent = (toVector(fixed.size) - Vector::Ones()).cwiseProduct(Vector(fixed.spacing.data()));
  for (const LevelPlan& level : plan.levels) {
    for (const SamplerSettings& sampler : level.samplers) {
      if (!sampler.regionSize || (sampler.regionSize->array() <= extent.array()).all()) continue;
      notes.emplace_back(
          "SampleRegionSize is larger than the fixed image, so the region is cut to the image.");
      return;
    }
  }
}

void noteMissingFeatures(const StagePlan& plan, Notes& notes) {
  const TermPlan& term = plan.levels.front().terms.front();
  const size_t fixed = term.moreFixedOrders.size() + 1, moving = term.moreMovingOrders.size() + 1;
  if (fixed == plan.fixedPyramids.size() && moving == plan.movingPyramids.size()) return;
  notes.push_back(fmt::format(
      "it names pyramids for {} fixed and {} moving images, but compares only the {} and {} that are given. "
      "Give the feature images as -f0 -f1 and -m0 -m1, and so on.",
      plan.fixedPyramids.size(), plan.movingPyramids.size(), fixed, moving));
}

void noteInternalTypes(const StagePlan& plan, int dimension, Notes& notes) {
  const std::string& type = plan.fixedInternalType;
  if (type == plan.movingInternalType && (type == "float" || (type == "short" && dimension > 2))) return;
  notes.push_back(
      fmt::format(R"(a usual build of elastix lacks the internal pixel types "{}" and "{}" in {}-D. )"
                  "warpix drops the voxels' fractions for an integer type, and computes in float.",
                  type, plan.movingInternalType, dimension));
}

void notePassedValues(const ParameterMap& keys, Notes& notes) {
  for (const char* key : {"Registration", "Optimizer", "Transform", "ResampleInterpolator", "Resampler"}) {
    const std::vector<std::string> values = keys.list<std::string>(key);
    if (std::ranges::adjacent_find(values, std::not_equal_to()) == values.end()) continue;
    notes.push_back(
        fmt::format("{} has several values. As in elastix, {} serves at all resolutions.", key, values[0]));
  }
  if (!writesToml(keys) &&
      lowerCase(setting<std::string>(keys, "OutputTransformParameterFileFormat")) != "txt")
    notes.emplace_back(
        R"(OutputTransformParameterFileFormat is neither "txt" nor "TOML", so txt is written.)");
}

}  // namespace

bool writesToml(const ParameterMap& keys) {
  return lowerCase(setting<std::string>(keys, "OutputTransformParameterFileFormat")) == "toml";
}

void reviewStage(const StagePlan& plan, const Geometry& fixed, const GivenInputs& given, Log& log) {
  const ParameterMap& keys = plan.keys;
  if (const std::string name = componentThatNeeds(keys, Needs::PointSets);
      !name.empty() && !given.hasPointSets) {
    keys.reject("Metric",
                "needs points in both images for {}. Give them with -fp and -mp, or with "
                "--fixed-points and --moving-points.",
                name);
  }
  if (!componentThatNeeds(keys, Needs::Landmarks).empty() && !given.hasFixedPoints)
    keys.reject("Transform",
                "needs landmarks in the fixed image. Give them with -fp, or with --fixed-points.");
  Notes notes;
  if (!given.hasFixedMask && plan.drawsFromMask())
    notes.emplace_back("RandomSparseMask has no fixed mask, so it draws from all voxels.");
  if (given.hasAllImages && plan.kind == RegistrationKind::Features) noteMissingFeatures(plan, notes);
  noteOversizedRegion(plan, fixed, notes);
  noteInternalTypes(plan, fixed.dimension, notes);
  notePassedValues(keys, notes);
  for (const std::string& note : notes) log.warning("{}: {}", keys.source(), note);
}

void warnOfUnusedInputs(std::span<const StagePlan> plans, const Inputs& inputs, Log& log) {
  bool usesPoints = inputs.fixed.points && inputs.moving.points && plans.front().model->order() == 0 &&
                    asksForSearch(plans.front().keys) && inputs.initial.links.empty();
  size_t metrics = 0;
  for (const StagePlan& plan : plans) {
    usesPoints = usesPoints || !componentThatNeeds(plan.keys, Needs::PointSets).empty() ||
                 !componentThatNeeds(plan.keys, Needs::Landmarks).empty();
    metrics = std::max(metrics, plan.levels.front().terms.size());
  }
  for (const SideInputs* side : {&inputs.fixed, &inputs.moving}) {
    const bool isShape = side == &inputs.fixed && std::ranges::any_of(plans, takesShapeFromPoints);
    if (side->points && !usesPoints && !isShape) {
      log.warning(
          "{} has no effect, as no stage has a metric of points. Add "
          "CorrespondingPointsEuclideanDistanceMetric to Metric, or use a preset.",
          side->points->name);
    }
    for (size_t number = metrics; number < side->masks.size(); ++number)
      log.warning("The mask {} has no effect, as no stage has a metric {}. Give one mask for each metric.",
                  side->masks[number].name(), number);
  }
}

}  // namespace warpix
