#include "Components/Registrations/MetricAdvice.h"

#include <fmt/format.h>

namespace warpix {
namespace {

std::string extentOf(const Geometry& geometry) {
  const Vector extent = toVector(geometry.size).cwiseProduct(Vector(geometry.spacing.data()));
  return fmt::format("{:.4g}", fmt::join(extent.data(), extent.data() + geometry.dimension, " x "));
}

}  // namespace

std::string adviceOn(const math::TermResult& result, const StageInputs& inputs, bool hasStepped) {
  if (result.drawn == 0) {
    return R"(no sample falls inside the fixed mask. Use a larger mask, (ErodeMask "false"), fewer resolutions or (ImageSampler "RandomSparseMask").)";
  }
  if (!std::isfinite(result.value)) {
    return "the metric is not finite. Lower SP_a or MaximumStepLength, and check the images for NaN or huge "
           "values.";
  }
  const Geometry& fixed = inputs.fixed.geometry();
  const Geometry& moving = inputs.moving.geometry();
  std::string advice = fmt::format(
      "Too many samples map outside moving image buffer: {} / {} are inside it{}. The fixed image measures "
      "{} and the "
      "moving one {}; before this stage their centres were {:.4g} apart. ",
      result.valid, result.drawn, inputs.movingMask ? " and its mask" : "", extentOf(fixed), extentOf(moving),
      (inputs.initial.map(centreOf(fixed)) - centreOf(moving)).norm());
  advice +=
      hasStepped
          ? R"(The steps may be too large: lower SP_a or MaximumStepLength, or set (AutomaticScalesEstimation "true").)"
          : R"(Start with a translation, rigid or affine stage that has (AutomaticTransformInitialization "true"), or give an initial transform.)";
  if (inputs.movingMask) advice += R"( Give a fixed mask too, or set (ErodeMovingMask "false").)";
  return advice + " If the images are meant to overlap so little, lower RequiredRatioOfValidSamples.";
}

}  // namespace warpix
