#include "Jobs/Report/RegisteredPair.h"

#include <algorithm>
#include <cmath>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/PointFile.h"
#include "Components/Registrations/JobInputs.h"
#include "Components/Resamplers/Resampler.h"
#include "Components/Transforms/FrameChain.h"
#include "Jobs/TransformFiles/StageFile.h"
#include "Jobs/TransformFiles/TransformFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

bool isThere(const fs::path& path) {
  std::error_code absent;
  return fs::exists(path, absent);
}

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

// Outliers do not count, nor does the least value, which is mostly padding.
GreyRange greyRangeOf(const Image& image) {
  std::vector<double> values;
  visitPixelType(image.pixelType(), [&]<class T>(T) {
    const std::span<const T> all = image.values<T>();
    // A prime stride falls in step with no row.
    const size_t stride = all.size() > (1 << 24) ? 1021 : all.size() > (1 << 18) ? 31 : 1;
    for (size_t at = 0; at < all.size(); at += stride) values.push_back(static_cast<double>(all[at]));
  });
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return {};
  std::ranges::sort(values);
  const auto first = std::ranges::upper_bound(values, values.front());
  if (first == values.end()) return {values.front() - 1, values.front() + 1};
  const ptrdiff_t outliers = (values.end() - first) / 200;
  const GreyRange range{first[outliers], values.end()[-1 - outliers]};
  return range.low < range.high ? range : GreyRange{values.front(), range.high};
}

Matrix linearPartOf(TransformChain chain) {
  std::erase_if(chain.links, [](const TransformChain::Link& link) { return !link.transform->affine(); });
  return chain.affine()->linear;
}

Image sampled(const Image& image, const TransformChain& chain, const Geometry& grid, bool isSeries) {
  const ImageSource source(image);
  WarpSettings settings{.interpolator = {1}, .defaultValue = NAN};
  settings.interpolator.staysInFrame = isSeries;
  const Warp warp{chain, grid, settings, &source};
  return Resampler(nativeBackend(), warp).computeAll();
}

// In every frame.
Image meanOverFrames(const Image& series) {
  Image mean(series.info());
  const std::span<float> from = series.values<float>(), to = mean.values<float>();
  const int64_t frameSize = std::ssize(from) / frameCountOf(series.geometry());
  parallelFor(frameSize, 4096, [&](int64_t begin, int64_t end) {
    for (int64_t voxel = begin; voxel < end; ++voxel) {
      double sum = 0, count = 0;
      for (size_t at = voxel; at < from.size(); at += frameSize) {
        if (std::isnan(from[at])) continue;
        sum += from[at];
        ++count;
      }
      for (size_t at = voxel; at < to.size(); at += frameSize) to[at] = static_cast<float>(sum / count);
    }
  });
  return mean;
}

}  // namespace

int GreyRange::stepOf(double value, int count) const {
  return static_cast<int>(std::clamp(count * (value - low) / (high - low), 0.0, count - 1.0));
}

RegisteredPair::RegisteredPair(ReportJob job, const LoggedRun& record, Log& log)
    : files(std::move(job)), transformFile(lastTransformIn(files.folder, record)) {
  const StoredTransform stored = readTransformFile(transformFile);
  warnings = stored.warnings;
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
  const Geometry header = readJobHeaders(reading, log).fixed;
  checkFixedImage(*files.fixed, header, stored, isFixedGiven);
  headerDirection = directionOf(header);
  inputs = readJobInputs(reading, stored.usesDirections(), log);
  warnOfStrayPoints(inputs.fixedPoints, grid(), files.fixedLandmarks, warnings);
  warnOfStrayPoints(inputs.movingPoints, inputs.moving.geometry(), files.movingLandmarks, warnings);
  fixedLabels = readLabels(files.fixedLabels, stored);
  movingLabels = readLabels(files.movingLabels, stored);
  fixedRange = greyRangeOf(inputs.fixed);
  movingRange = greyRangeOf(inputs.moving);
  // Images of one kind share a range, so that a perfect match has no tint.
  const double gap =
      std::abs(fixedRange.low - movingRange.low) + std::abs(fixedRange.high - movingRange.high);
  if (gap < 0.25 * (fixedRange.high - fixedRange.low)) fixedRange = movingRange;

  chain = stored.chain;
  linearPart = linearPartOf(chain);
  const bool isOneImage = grid().dimension > 2 && grid() == inputs.moving.geometry() &&
                          std::ranges::equal(inputs.fixed.bytes(), inputs.moving.bytes());
  const Vector centre = centreOf(grid());
  const bool bendsFrames =
      isOneImage && !chain.affine() && keepsFrames(chain, grid().dimension) && chain.map(centre) != centre;
  isSeries = grid().dimension > 3 || hasSeriesTransform(chain) || bendsFrames;
  isGroupwise = isSeries && isOneImage;
}

Region RegisteredPair::regionInMask() const {
  return inputs.fixedMask ? inputs.fixedMask->boundingBoxOn(grid()).value_or(Region{}) : grid().whole();
}

RegisteredPair::Comparison RegisteredPair::compare(const Geometry& onGrid, When when) const {
  const Image moving = sampled(inputs.moving, chainOf(when), onGrid, isSeries);
  return {isGroupwise ? meanOverFrames(moving) : sampled(inputs.fixed, identity, onGrid, isSeries), moving};
}

Image RegisteredPair::determinants(const Geometry& onGrid) const {
  const Warp warp{chain, onGrid, {.product = Product::JacobianDeterminant}};
  Image result = Resampler(nativeBackend(), warp).computeAll();
  if (determinantOf(linearPart) < 0) {
    for (float& value : result.values<float>()) value = -value;
  }
  return result;
}

}  // namespace warpix
