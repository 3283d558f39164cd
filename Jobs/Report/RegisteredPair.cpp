#include "Jobs/Report/RegisteredPair.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"
#include "Common/Compute/CappedMemory.h"
#include "Common/IO/Files.h"
#include "Common/IO/ImageFile.h"
#include "Common/Image/Reduced.h"
#include "Components/Registrations/Channels.h"
#include "Components/Transforms/FrameChain.h"
#include "Jobs/Register/JobInputs.h"
#include "Jobs/Runs/LoggedInputs.h"
#include "Jobs/TransformFiles/StageFile.h"
#include "Jobs/TransformFiles/TransformFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

fs::path lastTransformIn(const fs::path& folder, const LoggedRun& record) {
  if (record.isUnfinished) {
    throw Error("{} is the log of a run that did not finish. See its last lines, and register again.",
                (folder / "elastix.log").string());
  }
  const size_t last = std::max<size_t>(record.stages.size(), 1) - 1;
  fs::path path = stageFileIn(folder, last);
  if (isThere(path)) return path;
  throw Error(
      R"({} does not exist. Give the output folder of a registration that ran with (WriteFinalTransformParameters "true"), which is the default.)",
      path.string());
}

void checkPaired(const ReportJob::File& fixed, const ReportJob::File& moving, const char* what) {
  if (fixed.has_value() == moving.has_value()) return;
  throw Error("{0} has no partner. Give both --fixed-{1} and --moving-{1}.",
              (fixed ? fixed : moving)->string(), what);
}

Error lostImage(const fs::path& folder, const LoggedRun& record, const std::string& flag, const char* role) {
  const fs::path log = fs::canonical(folder) / "elastix.log";
  const std::string cause =
      record.paths.contains(flag)
          ? fmt::format("names it as {}, which is not found", record.paths.at(flag).string())
          : (isThere(log) ? "does not name it" : "does not exist");
  return Error("The report needs the {0} image, and {1} {2}. Give it with --{0} IMAGE.", role, log.string(),
               cause);
}

std::optional<int> loggedChannel(const LoggedRun& record, const std::string& flag) {
  return record.paths.contains(flag) ? plainNumberIn<int>(record.paths.at(flag).native()) : std::nullopt;
}

void completeFromLog(ReportJob& job, const LoggedRun& record, std::vector<std::string>& warnings) {
  checkPaired(job.fixedLandmarks, job.movingLandmarks, "landmarks");
  checkPaired(job.fixedLabels, job.movingLabels, "labels");
  const LoggedInputs logged(job.folder, record);
  const auto find = [&](const std::string& flag) -> ReportJob::File {
    const std::optional<LoggedInputs::Found> found = logged.find(flag);
    if (!found) return std::nullopt;
    if (!found->path) {
      warnings.push_back(fmt::format("elastix.log names {}, which is not found. The report does without it.",
                                     found->named.string()));
    } else if (found->isGuessed) {
      warnings.push_back(fmt::format("elastix.log names {}; {} is taken for it.", found->named.string(),
                                     found->path->string()));
    }
    return found->path;
  };
  if (!job.fixed) job.fixed = find("-f");
  if (!job.fixed) throw lostImage(job.folder, record, "-f", "fixed");
  if (!job.moving) job.moving = find("-m");
  if (!job.moving) throw lostImage(job.folder, record, "-m", "moving");
  if (!job.fixedMask) job.fixedMask = find("-fMask");
  if (job.fixedLandmarks) return;
  const ReportJob::File fixed = find("-fp"), moving = find("-mp");
  if (!fixed || !moving) return;
  job.fixedLandmarks = fixed;
  job.movingLandmarks = moving;
  warnings.emplace_back(
      "The landmarks are the points that the registration was given, so their error is no independent "
      "check.");
}

void checkFixedImage(const fs::path& path, const Geometry& image, const StoredTransform& stored,
                     bool isGiven) {
  const std::optional<ResultGrid> grid = stored.grid();
  if (image.dimension == stored.dimension && (isGiven || !grid || grid->header.size == image.size)) return;
  throw Error(
      "{} is {}, but {} was made for a {}-D image{}. Give the registration's fixed image with --fixed IMAGE.",
      path.string(), image.sizeText(), stored.files.front().string(), stored.dimension,
      grid ? " of " + grid->header.sizeText() : "");
}

// That is mostly a sign of voxel indices that are marked as points, or of RAS coordinates.
void warnOfStrayPoints(const std::vector<Vector>& points, const Geometry& image, const ReportJob::File& path,
                       std::vector<std::string>& warnings) {
  const AffineMap toIndex = worldToIndex(image);
  const auto strays = std::ranges::count_if(points, [&](const Vector& point) {
    const Eigen::Array4d index = nearestIndex(toIndex(point));
    return (index < 0 || index >= toVector(image.size).array()).any();
  });
  if (strays == 0) return;
  warnings.push_back(fmt::format(
      R"({} of the {} landmarks of {} lie outside their image. If they are voxel indices, begin the file with "index"; points are in LPS.)",
      strays, points.size(), path->string()));
}

std::optional<Source> openLabels(const ReportJob::File& path, const StoredTransform& stored, Side side,
                                 Log& log) {
  if (!path) return std::nullopt;
  const Source labels = stored.asFitted(openImage(*path, {.labels = true}), side, log);
  const ImageInfo& info = labels.info();
  if (info.geometry.dimension != stored.dimension || info.channels != 1) {
    throw Error("{} is {} with {} channel(s). Give a {}-D label map with one number in each voxel.",
                path->string(), info.geometry.sizeText(), info.channels, stored.dimension);
  }
  return labels.withGeometry(stored.placed(info.geometry));
}

// The image itself, unless it is too large to load.
Source overviewFor(const Source& image) {
  constexpr size_t fewestValues = 1 << 20, valuesOfOverview = 1 << 25, mostValues = 1 << 27;
  const size_t affordable = std::clamp(cappedHostMemory() / 8 / sizeof(float), fewestValues, mostValues);
  const auto valuesIn = [](const Source& own) { return static_cast<size_t>(own.info().valueCount()); };
  const Geometry& grid = image.info().geometry;
  if (valuesIn(image) <= affordable || grid.dimension > 3) return image;
  Source overview = image;
  for (int factor = 2;
       factor <= std::ranges::max(grid.size) && valuesIn(overview) > std::min(affordable, valuesOfOverview);
       ++factor)
    overview = reducedTo(image, factor * finestSpacingOf(grid));
  return overview;
}

}  // namespace

RegisteredPair::RegisteredPair(ReportJob job, const LoggedRun& record, Log& log)
    : files(std::move(job)), transformFile(lastTransformIn(files.folder, record)) {
  const StoredTransform stored = readTransformFile(transformFile);
  warnings = stored.warnings;
  if (!record.earlierLog.empty()) {
    warnings.push_back(fmt::format(
        "The latest run in this folder did not finish. This report is of the one before, whose log is {}.",
        record.earlierLog.string()));
  }
  const bool isFixedGiven = files.fixed.has_value();
  completeFromLog(files, record, warnings);
  allFiles = stored.files;
  for (const ReportJob::File& file : {files.fixed, files.moving, files.fixedMask, files.fixedLandmarks,
                                      files.movingLandmarks, files.fixedLabels, files.movingLabels}) {
    if (file) allFiles.push_back(*file);
  }

  RegistrationJob reading;
  reading.fixed = {{*files.fixed}, {}, files.fixedLandmarks, {loggedChannel(record, "-fChannel")}};
  reading.moving = {{*files.moving}, {}, files.movingLandmarks, {loggedChannel(record, "-mChannel")}};
  reading.initial = stored;
  if (files.fixedMask) reading.fixed.masks = {*files.fixedMask};
  JobInputs opened(reading);
  const Inputs given = opened.inputs(log);
  warnOfHeaders(given, log);
  const Geometry& header = given.fixed.images.front().info().geometry;
  checkFixedImage(*files.fixed, header, stored, isFixedGiven);
  headerDirection = directionOf(header);
  const bool isSeriesFit = hasSeriesTransform(stored.chain);
  const Inputs seen = withSources(given, stored.usesDirections(), [&](const Source& image, Side /*side*/) {
    return isSeriesFit ? image : overviewFor(image);
  });
  take(load(channelPairsOf(seen, {}, log).inputs, stored.usesDirections()), stored.placed(header),
       stored.placed(given.moving.images.front().info().geometry), stored.chain);
  warnOfStrayPoints(inputs.fixedPoints, fixedGrid, files.fixedLandmarks, warnings);
  warnOfStrayPoints(inputs.movingPoints, movingGrid, files.movingLandmarks, warnings);
  fixedLabels = openLabels(files.fixedLabels, stored, Side::Fixed, log);
  movingLabels = openLabels(files.movingLabels, stored, Side::Moving, log);
}

}  // namespace warpix
