#include "Components/Registrations/PixelDefaults.h"

#include <algorithm>
#include <cmath>

#include "Common/Image/Background.h"
#include "Common/Image/LabelMaps.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/PixelSurvey.h"

namespace warpix {
namespace {

// Whether rounding would leave only a few grey levels, of all voxels or of all but some outliers.
bool isNarrow(const SurveyedRange& range, const Source& image) {
  if (range.high - range.low < 64) return true;
  const std::vector<double> values = latticeValuesOf(image, image.info().geometry.dimension).front().all;
  if (values.empty()) return false;
  const double span = values[values.size() - 1 - values.size() / 500] - values[values.size() / 500];
  return span > 0 && span < 8;
}

bool destroys(PixelType type, const SurveyedRange& range, const Source& image) {
  if (!isInteger(type)) return !range.fits(type);
  if (!SurveyedRange{std::rint(range.low), std::rint(range.high)}.fits(type)) return true;
  return range.hasFractions && isNarrow(range, image);
}

}  // namespace

PixelType typeKeeping(const ImageInfo& image, double outside) {
  if (!isInteger(image.pixelType) || holds(image.pixelType, std::rint(outside))) return image.pixelType;
  const size_t bytes = bytesOf(image.pixelType);
  for (const PixelType wider : {PixelType::Int16, PixelType::Int32, PixelType::Int64}) {
    if (bytesOf(wider) > bytes && holds(wider, std::rint(outside))) return wider;
  }
  return bytes <= 2 ? PixelType::Float32 : PixelType::Float64;
}

PixelType usualTypeOrSafer(PixelType usual, const Source& image, Log& log) {
  const PixelType own = image.info().pixelType;
  if (own == usual || usual == PixelType::Float64) return usual;
  const SurveyedRange range = valueRangeOf(image);
  if (!destroys(usual, range, image)) return usual;
  log.warning(
      R"({} has values from {:.6g} to {:.6g}, which the usual pixel type "{}" would destroy, so the result is )"
      R"("{}".)",
      image.name(), range.low, range.high, nameOf(usual), nameOf(own));
  return own;
}

void keepLabels(WarpPlan& plan) {
  plan.source = labelsInType(plan.source.value(), plan.settings.pixelType);
  plan.keepsLabels = true;
  // In a vote, the background would outweigh structures that are one voxel across.
  plan.settings.interpolator = {.order = 0, .staysInFrame = plan.settings.interpolator.staysInFrame};
}

std::vector<double> paddingOf(const Source& image, int axes) {
  return isLabelMap(image) ? backgroundOfLabels(image, axes) : backgroundOf(image, axes);
}

void padWithBackground(WarpPlan& plan) {
  const int axes = plan.grid.placed.dimension - (plan.settings.interpolator.staysInFrame ? 1 : 0);
  std::vector<double> levels = paddingOf(plan.source.value(), axes);
  plan.settings.defaultValue = std::ranges::min(levels);
  if (levels.size() > 1 && levels.size() <= 4) plan.settings.defaultColour = std::move(levels);
}

void fitToPixels(WarpPlan& plan, const FittedTransform& transform, const ApplyOptions& options, Log& log) {
  if (plan.settings.interpolator.rays) return;
  const bool isOpen = !options.labels && options.order.value_or(0) == 0;
  const bool isRecognised = isOpen && isLabelMap(plan.source.value());
  if (isRecognised && !options.order) {
    log.warning(
        "{} looks like a label map, so each voxel gets the nearest label. Say so with --order 0 or order=0, "
        "or give a higher order to interpolate it.",
        plan.source->name());
    plan.settings.defaultValue = options.defaultValue.value_or(0);
  }
  if (!options.defaultValue && !options.labels.value_or(false) &&
      ResultImage(transform.keys).followsBackground())
    padWithBackground(plan);
  if (isRecognised) keepLabels(plan);
}

}  // namespace warpix
