#include "Components/Registrations/SeriesRules.h"

#include <fmt/format.h>

#include <algorithm>

#include "Common/Base/Error.h"
#include "Components/Factory/Catalogue.h"
#include "Components/Transforms/FrameChain.h"

namespace warpix {
namespace {

// Only the terms on a series can follow such a transform.
bool isOfSeriesAlone(const TransformModel& model) {
  return model.layering() && model.layering() != Layers::Kind::Spline;
}

// Why the stage is one of a series, to end a message; empty if it is not.
std::string reasonOf(const StagePlan& plan, int dimension) {
  if (dimension > 3) return "the images are 4-D";
  if (isOfSeriesAlone(*plan.model)) return "of its Transform";
  for (const TermPlan& term : plan.levels.front().terms) {
    if (term.metric.onSeries == OnSeries::Only) return "of its groupwise Metric";
    if (term.interpolator.staysInFrame && !term.metric.isPenalty) return "of its Interpolator";
  }
  return "";
}

void checkTimeAxis(const ParameterMap& keys, const Geometry& grid, std::string_view what,
                   std::string_view because) {
  if (grid.dimension < 3) {
    throw Error(
        "{}: the {} is {}-D, but {} Give all frames in one file, with time as its last axis, as both -f and "
        "-m.",
        keys.source(), what, grid.dimension, because);
  }
  if (hasTimeAxis(grid) || !setting<bool>(keys, "UseDirectionCosines")) return;
  throw Error(
      R"({}: the last row and column of the {}'s direction matrix are not 0, ..., 0, 1, but {} Correct the header, or set (UseDirectionCosines "false").)",
      keys.source(), what, because);
}

void checkTerm(const StagePlan& plan, const TermPlan& term, int dimension, bool isPlain,
               const std::string& because, Log& log) {
  const auto name = chosenName(plan.keys, "Metric", term.number);
  if (term.metric.onSeries == OnSeries::Never) {
    if (isPlain && term.metric.isPenalty) return;
    plan.keys.reject("Metric",
                     "names {}, which warpix cannot evaluate frame by frame, but {} Drop that "
                     "metric, or run this file with the original elastix.",
                     name, because);
  }
  if (term.metric.isPenalty) return;
  if (term.interpolator.order == 0) {
    plan.keys.reject("Interpolator", R"(takes the nearest voxel, but {} Use "{}" of order 1 or more.)",
                     because, "ReducedDimensionBSplineInterpolator");
  }
  if (term.interpolator.staysInFrame || term.derivativeScales[dimension - 1] == 0 ||
      isOfSeriesAlone(*plan.model))
    return;
  const std::string remedy =
      R"(Set (Interpolator "ReducedDimensionBSplineInterpolator"), or end MovingImageDerivativeScales with 0.)";
  if (term.metric.onSeries != OnSeries::Only) {
    plan.keys.reject("Metric", "would move points along the last axis, which warpix cannot do here: {} {}",
                     because, remedy);
  }
  log.warning("{}: elastix would let {} move points in time, but warpix keeps each in its frame. {}",
              plan.keys.source(), name, remedy);
}

void makeSeries(StagePlan& plan, const Geometry& fixed, const Geometry& moving, const std::string& reason,
                bool followsSeries, Log& log) {
  const std::string because = fmt::format("this stage registers a series, because {}.", reason);
  checkTimeAxis(plan.keys, fixed, "fixed image", because);
  checkTimeAxis(plan.keys, moving, "moving image", because);
  if (!plan.model->layering()) {
    plan.keys.reject("Transform",
                     "has no part for each frame, but {} Use TranslationStackTransform, "
                     "EulerStackTransform, AffineLogStackTransform, BSplineStackTransform "
                     R"(or BSplineTransform, or align the frames with "warpix series".)",
                     because);
  }
  const bool isPlain = fixed.dimension == 3 && !isOfSeriesAlone(*plan.model) && !followsSeries;
  for (const TermPlan& term : plan.levels.front().terms) {
    checkTerm(plan, term, fixed.dimension, isPlain, because, log);
    if (term.metric.isPenalty || term.interpolator.staysInFrame || sharesTimes(fixed, moving)) continue;
    plan.keys.reject("Interpolator",
                     R"(would blend frames, as the two series have theirs at different times. Use )"
                     R"("ReducedDimensionBSplineInterpolator", which takes the nearest.)");
  }
  if (!plan.itkTransformEnding.empty() && isOfSeriesAlone(*plan.model)) {
    plan.keys.reject(
        "ITKTransformOutputFileNameExtension",
        "cannot be met: ITK has neither stack transforms nor a cyclic B-spline. Remove the key.");
  }
  plan.isSeries = true;
}

void checkMoreInputs(const StagePlan& plan, const StageInputs& inputs) {
  const std::string because = "this stage registers a series.";
  for (const MoreInputs* more : {&inputs.moreFixed, &inputs.moreMoving}) {
    for (const Image& image : more->images)
      checkTimeAxis(plan.keys, image.geometry(), "further image", because);
    for (const Mask& mask : more->masks) checkTimeAxis(plan.keys, mask.geometry(), "further mask", because);
  }
  if (inputs.fixedMask) checkTimeAxis(plan.keys, inputs.fixedMask->geometry(), "fixed mask", because);
  if (inputs.movingMask) checkTimeAxis(plan.keys, inputs.movingMask->geometry(), "moving mask", because);
}

}  // namespace

void planSeries(StagePlan& plan, const Geometry& fixed, const Geometry& moving, Log& log) {
  const std::string reason = reasonOf(plan, fixed.dimension);
  if (!reason.empty()) makeSeries(plan, fixed, moving, reason, false, log);
}

void planSeriesChain(std::vector<StagePlan>& plans, const StageInputs& inputs, Log& log) {
  const Geometry& fixed = inputs.fixed.geometry();
  bool followsSeries = hasSeriesTransform(inputs.initial);
  const StagePlan* pairwise = nullptr;
  for (StagePlan& plan : plans) {
    Log silent;  // for a stage that has had its warnings
    if (followsSeries) {
      makeSeries(plan, fixed, inputs.moving.geometry(), "it follows a stack or a cyclic B-spline", true,
                 plan.isSeries ? silent : log);
    }
    followsSeries = followsSeries || isOfSeriesAlone(*plan.model);
    if (!plan.isSeries) {
      pairwise = &plan;
      continue;
    }
    checkMoreInputs(plan, inputs);
    // An inversion reads no image, so it need not find a frame at the time that its points reach.
    const bool onlyInverts = &plan == &plans.back() &&
                             std::ranges::all_of(plan.levels.front().terms,
                                                 [](const TermPlan& term) { return term.metric.isPenalty; });
    if (pairwise == nullptr &&
        (onlyInverts ? keepsFramesWhole : keepsFrames)(inputs.initial, fixed.dimension))
      continue;
    throw Error(
        "{} registers a series, but {} points from frame to frame. Start it from a transform that leaves the "
        "last axis alone, such as a stack transform.",
        plan.keys.source(),
        pairwise != nullptr ? fmt::format("the stage before it, {}, may move", pairwise->keys.source())
                            : "its initial transform moves");
  }
}

}  // namespace warpix
