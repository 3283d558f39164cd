#include "Jobs/Report/RegisteredPair.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Compute/CappedMemory.h"
#include "Common/IO/ImageFile.h"
#include "Common/Image/ReadOptions.h"
#include "Common/Image/Reduced.h"
#include "Components/Registrations/ApplyTransform.h"
#include "Components/Registrations/Channels.h"
#include "Components/Registrations/JobNeeds.h"
#include "Components/Transforms/FrameChain.h"
#include "Jobs/Register/JobInputs.h"
#include "Jobs/Report/Projections.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

void checkFixedImage(const Source& fixed, const FittedTransform& transform, bool isFromLog) {
  const Geometry& image = fixed.info().geometry;
  const std::optional<ResultGrid> grid = transform.grid();
  if (image.dimension == transform.dimension && (!isFromLog || !grid || grid->header.size == image.size))
    return;
  throw Error("{} is {}, but {} was made for a {}-D image{}. Give the registration's fixed image{}.",
              fixed.name(), image.sizeText(), transform.keys.source(), transform.dimension,
              grid ? " of " + grid->header.sizeText() : "", isFromLog ? " with --fixed IMAGE" : "");
}

// That is mostly a sign of voxel indices that are marked as points, or of RAS coordinates.
void warnOfStrayPoints(const std::vector<Vector>& points, const Geometry& image, const SideInputs& side,
                       std::vector<std::string>& warnings) {
  const AffineMap toIndex = worldToIndex(image);
  const auto strays = std::ranges::count_if(points, [&](const Vector& point) {
    const Eigen::Array4d index = nearestIndex(toIndex(point));
    return (index < 0 || index >= toVector(image.size).array()).any();
  });
  if (strays == 0) return;
  warnings.push_back(fmt::format(
      R"({} of the {} landmarks of {} lie outside their image. If they are voxel indices, begin the file with "index"; points are in LPS.)",
      strays, points.size(), side.points->name));
}

std::optional<Source> openLabels(const std::optional<FileOr<Source>>& given, ReadOptions reading,
                                 const FittedTransform& stored, Side side, Log& log) {
  if (!given) return std::nullopt;
  const auto* path = std::get_if<fs::path>(&*given);
  const Source opened = path != nullptr ? openImage(*path, {.labels = true}) : std::get<Source>(*given);
  reading.channel.reset();
  const Source labels = stored.asFitted(withOptions(opened, reading), side, log);
  const ImageInfo& info = labels.info();
  if (info.geometry.dimension != stored.dimension || info.channels != 1) {
    throw Error("{} is {} with {} channel(s). Give a {}-D label map with one number in each voxel.",
                labels.name(), info.geometry.sizeText(), info.channels, stored.dimension);
  }
  return labels.withGeometry(stored.placed(info.geometry));
}

Source withFramesReducedBy(int factor, const Source& series) {
  std::vector<Source> frames = framesOf(series).frames;
  for (Source& frame : frames) frame = reducedTo(frame, factor * finestSpacingOf(frame.info().geometry));
  const Source whole = stackOf(std::move(frames), series.name(), 1).whole;
  return whole.withGeometry(withFramesOf(frameGridOf(whole.info().geometry), series.info().geometry));
}

// The image itself, unless it is too large to load.
Source overviewFor(const Source& image, bool isSeries) {
  constexpr size_t fewestValues = 1 << 20, valuesOfOverview = 1 << 25, mostValues = 1 << 27;
  const size_t affordable = std::clamp(cappedHostMemory() / 8 / sizeof(float), fewestValues, mostValues);
  const auto valuesIn = [](const Source& own) { return static_cast<size_t>(own.info().valueCount()); };
  const Geometry& grid = image.info().geometry;
  if (valuesIn(image) <= affordable || (grid.dimension > 3 && !isSeries)) return image;
  Source overview = image;
  for (int factor = 2;
       factor <= std::ranges::max(grid.size) && valuesIn(overview) > std::min(affordable, valuesOfOverview);
       ++factor)
    overview =
        isSeries ? withFramesReducedBy(factor, image) : reducedTo(image, factor * finestSpacingOf(grid));
  return overview;
}

}  // namespace

RegisteredPair::RegisteredPair(const ReportInputs& report, Log& log) {
  refuseProjections(report.transform);
  const RegistrationJob reading{
      .fixed = report.fixed, .moving = report.moving, .initial = report.transform, .reading = report.reading};
  JobInputs opened(reading);
  const Inputs given = opened.inputs(log);
  warnOfHeaders(given, log);
  const Source& fixed = given.fixed.images.front();
  if (!report.motion) checkFixedImage(fixed, report.transform, report.isFixedFromLog);
  fixedName = fixed.name();
  if (!given.fixed.masks.empty()) maskName = given.fixed.masks.front().name();
  const Geometry header = report.motion ? report.transform.grid().value().header : fixed.info().geometry;
  const FittedTransform stored = forwardFormOf(report.transform, log, {.like = header, .device = "native"});
  headerDirection = directionOf(header);
  const bool isSeriesFit = hasSeriesTransform(stored.chain);
  const Inputs seen = withSources(given, stored.usesDirections(), [&](const Source& image, Side /*side*/) {
    return overviewFor(image, isSeriesFit);
  });
  admitted_.reset(new auto(awaitHostMemory(seen)));  // NOLINT(modernize-make-unique): it cannot be moved
  take(load(channelPairsOf(seen, {}, log).inputs, stored.usesDirections()), stored.placed(header),
       stored.placed(given.moving.images.front().info().geometry), stored.chain);
  isGroupwise = isGroupwise || report.motion;
  warnOfStrayPoints(inputs.fixedPoints, fixedGrid, given.fixed, warnings);
  warnOfStrayPoints(inputs.movingPoints, movingGrid, given.moving, warnings);
  fixedLabels = openLabels(report.fixedLabels, opened.readingOf(Side::Fixed), stored, Side::Fixed, log);
  movingLabels = openLabels(report.movingLabels, opened.readingOf(Side::Moving), stored, Side::Moving, log);
}

}  // namespace warpix
