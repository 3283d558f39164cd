#include "Components/Registrations/MetricAdvice.h"

#include <fmt/format.h>

#include "Common/Image/Bounds.h"
#include "Components/Samplers/SampleGrid.h"

namespace warpix {
namespace {

std::string extentOf(const Geometry& geometry) {
  const Vector half = Vector::Constant(0.5);
  const Bounds box = Bounds{-half, toVector(geometry.size) - half}.mapped(indexToWorld(geometry));
  std::string text;
  for (int axis = 0; axis < geometry.dimension; ++axis)
    text += fmt::format("{}{} {:.6g} to {:.6g}", axis > 0 ? ", " : "", "xyzt"[axis], box.low[axis],
                        box.high[axis]);
  return text;
}

// The share of the fixed image that the initial transform takes into the moving one.
double overlapOf(const StageInputs& inputs) {
  const Geometry& fixed = inputs.fixed.geometry();
  const AffineMap toWorld = indexToWorld(fixed), toMoving = worldToIndex(inputs.moving.geometry());
  const Vector size = toVector(inputs.moving.geometry().size);
  const SampleGrid samples = countedGrid(fixed.whole(), fixed.dimension, 50000);
  double inside = 0;
  for (int64_t at = 0; at < samples.pointCount(); ++at) {
    const Eigen::Array4d index =
        toMoving(inputs.initial.map(toWorld(toVector(samples.indexOf(at))))).array() + 0.5;
    inside += (index >= 0).all() && (index < size.array()).all() ? 1 : 0;
  }
  return inside / static_cast<double>(samples.pointCount());
}

// Such as metres against millimetres, or a format that records no spacing.
bool differInUnits(const Geometry& fixed, const Geometry& moving) {
  const auto diagonalOf = [](const Geometry& grid) {
    return (indexToWorld(grid).linear * (toVector(grid.size) - Vector::Ones())).norm();
  };
  return std::abs(std::log10(diagonalOf(fixed) / diagonalOf(moving))) > 1;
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
      "Too many samples map outside moving image buffer: {} / {} are inside it{}. The fixed image's extent "
      "is {}, and the moving image's {}. Before this stage their centres were {:.4g} apart, and the "
      "overlap was {:.3g}% of the fixed image. ",
      result.valid, result.drawn, inputs.movingMask ? " and its mask" : "", extentOf(fixed), extentOf(moving),
      (inputs.initial.map(centreOf(fixed)) - centreOf(moving)).norm(), 100 * overlapOf(inputs));
  if (differInUnits(fixed, moving))
    advice +=
        "Their sizes differ more than tenfold: check that both headers give the spacing in the same unit. ";
  advice +=
      hasStepped
          ? R"(The steps may be too large: lower SP_a or MaximumStepLength, or set (AutomaticScalesEstimation "true").)"
          : R"(Start with a translation, rigid or affine stage that has (AutomaticTransformInitialization "true"), or give an initial transform.)";
  if (!hasStepped && !inputs.initial.links.empty())
    advice += " Here an initial transform or an earlier stage sets the start, so check that first.";
  if (inputs.movingMask) advice += R"( Give a fixed mask too, or set (ErodeMovingMask "false").)";
  return advice +
         " If the images are meant to overlap so little, give a fixed mask of the shared part, or lower "
         "RequiredRatioOfValidSamples.";
}

}  // namespace warpix
