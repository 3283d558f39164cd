#include "Jobs/Report/RegisteredPair.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/IO/Files.h"
#include "Common/IO/ImageFile.h"
#include "Jobs/Register/JobInputs.h"
#include "Jobs/TransformFiles/StageFile.h"
#include "Jobs/TransformFiles/TransformFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// The original elastix does not log it, but a relative -out that still fits gives it away. Empty if unknown.
fs::path workingFolderOf(const LoggedRun& record, const fs::path& folder) {
  const auto output = record.paths.find("-out");
  if (!record.workingFolder.empty() || output == record.paths.end() || output->second.is_absolute())
    return record.workingFolder;
  std::error_code absent;
  fs::path above = folder;
  while (!fs::equivalent(above / output->second, folder, absent)) {
    if (!above.has_relative_path()) return {};
    above = above.parent_path();
  }
  // From "../out", any folder beside it would fit.
  return std::ranges::count(output->second, fs::path("..")) > 0 ? fs::path() : above;
}

// Finds the inputs that a log names, although the run had another working folder or its files have moved.
class InputFinder {
 public:
  InputFinder(const fs::path& folder, const LoggedRun& record, std::vector<std::string>& warnings)
      : folder_(fs::canonical(folder)),
        workingFolder_(workingFolderOf(record, folder_)),
        record_(record),
        warnings_(warnings) {}

  // Nothing if the log names none, or with a warning if that is lost.
  ReportJob::File find(const std::string& flag) {
    const auto entry = record_.paths.find(flag);
    if (entry == record_.paths.end()) return std::nullopt;
    const fs::path named = (workingFolder_ / entry->second).lexically_normal();
    if (named.is_absolute() && isThere(workingFolder_ / entry->second)) return workingFolder_ / entry->second;
    for (const fs::path& path : guessesFor(named)) {
      if (!isThere(path)) continue;
      warnings_.push_back(
          fmt::format("elastix.log names {}; {} is taken for it.", named.string(), path.string()));
      return path;
    }
    warnings_.push_back(
        fmt::format("elastix.log names {}, which is not found. The report does without it.", named.string()));
    return std::nullopt;
  }

  fs::path require(const std::string& flag, const char* role) {
    if (const ReportJob::File path = find(flag)) return *path;
    const fs::path log = folder_ / "elastix.log";
    const std::string cause =
        record_.paths.contains(flag)
            ? fmt::format("names it as {}, which is not found", record_.paths.at(flag).string())
            : (isThere(log) ? "does not name it" : "does not exist");
    throw Error("The report needs the {0} image, and {1} {2}. Give it with --{0} IMAGE.", role, log.string(),
                cause);
  }

 private:
  std::vector<fs::path> guessesFor(const fs::path& named) const {
    std::vector<fs::path> guesses;
    if (const auto output = record_.paths.find("-out"); output != record_.paths.end()) {
      const fs::path fromOutput =
          named.lexically_relative((workingFolder_ / output->second).lexically_normal());
      if (!fromOutput.empty()) guesses.push_back((folder_ / fromOutput).lexically_normal());
    }
    guesses.insert(guesses.end(),
                   {named, folder_ / named.filename(), folder_.parent_path() / named.filename()});
    return named.has_filename() ? guesses : std::vector(guesses.begin(), guesses.end() - 2);
  }

  fs::path folder_, workingFolder_;
  const LoggedRun& record_;
  std::vector<std::string>& warnings_;
};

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

void completeFromLog(ReportJob& job, const LoggedRun& record, std::vector<std::string>& warnings) {
  checkPaired(job.fixedLandmarks, job.movingLandmarks, "landmarks");
  checkPaired(job.fixedLabels, job.movingLabels, "labels");
  InputFinder finder(job.folder, record, warnings);
  if (!job.fixed) job.fixed = finder.require("-f", "fixed");
  if (!job.moving) job.moving = finder.require("-m", "moving");
  if (!job.fixedMask) job.fixedMask = finder.find("-fMask");
  if (job.fixedLandmarks) return;
  const ReportJob::File fixed = finder.find("-fp"), moving = finder.find("-mp");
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

std::optional<Image> readLabels(const ReportJob::File& path, const StoredTransform& stored) {
  if (!path) return std::nullopt;
  const Image labels = readImage(*path);
  if (labels.geometry().dimension != stored.dimension || labels.info().channels != 1) {
    throw Error("{} is {} with {} channel(s). Give a {}-D label map with one number in each voxel.",
                path->string(), labels.geometry().sizeText(), labels.info().channels, stored.dimension);
  }
  return labels.withGeometry(stored.placed(labels.geometry()));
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
  reading.fixed = {{*files.fixed}, {}, files.fixedLandmarks};
  reading.moving = {{*files.moving}, {}, files.movingLandmarks};
  if (files.fixedMask) reading.fixed.masks = {*files.fixedMask};
  const Inputs given = JobInputs(reading).inputs(log);
  warnOfHeaders(given, log);
  const Geometry& header = given.fixed.images.front().info().geometry;
  checkFixedImage(*files.fixed, header, stored, isFixedGiven);
  headerDirection = directionOf(header);
  take(load(given, stored.usesDirections()), stored.chain);
  warnOfStrayPoints(inputs.fixedPoints, grid(), files.fixedLandmarks, warnings);
  warnOfStrayPoints(inputs.movingPoints, inputs.moving.geometry(), files.movingLandmarks, warnings);
  fixedLabels = readLabels(files.fixedLabels, stored);
  movingLabels = readLabels(files.movingLabels, stored);
}

}  // namespace warpix
