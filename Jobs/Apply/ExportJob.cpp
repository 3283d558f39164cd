#include "Jobs/Apply/ExportJob.h"

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/IO/Formats.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ItkTransformFile.h"
#include "Components/Registrations/StatedTransform.h"
#include "Jobs/Apply/WarpFiles.h"
#include "Jobs/Common/OutputPlaces.h"
#include "Jobs/Runs/LoggedInputs.h"
#include "Jobs/TransformFiles/ItkExport.h"
#include "Jobs/TransformFiles/TransformFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

struct PairGrids {
  std::optional<Geometry> fixed, moving;
};

// The images that the log beside the transform names, if it is still of that transform's run.
PairGrids loggedGrids(const StoredTransform& stored) try {
  const fs::path folder = fs::absolute(stored.files.front()).parent_path();
  const LoggedRun record = readLoggedRun(folder);
  const LoggedInputs inputs(folder, record);
  const auto gridAt = [&](const std::string& flag) {
    const std::optional<LoggedInputs::Found> found = inputs.find(flag);
    return found && found->path ? std::optional(readImageInfo(*found->path).geometry) : std::nullopt;
  };
  const std::optional<Geometry> fixed = gridAt("-f");
  const std::optional<ResultGrid> grid = stored.grid();
  if (!fixed || !grid || stored.asFitted(*fixed, Side::Fixed).size != grid->header.size) return {};
  return {fixed, gridAt("-m")};
} catch (const Error&) {
  return {};  // the export then does without them, and says so
}

bool recordsUnits(const StoredTransform& stored) {
  return stored.coordinates == Coordinates::Stated || stored.movingGrid.has_value();
}

AffineMap toStated(const StoredTransform& stored, const Geometry& image, Side side) {
  if (const std::optional<AffineMap> map = toStatedBy(stored, image, side)) return *map;
  throw Error(
      "{} was fitted on slices that ITK stacked wrongly, and so has no equal in the images' true space. "
      "Register "
      "them again.",
      stored.keys.source());
}

FittedTransform statedFormOf(const StoredTransform& stored, const ExportJob& job,
                             const std::optional<Geometry>& like, Log& log) {
  if (recordsUnits(stored)) {
    return inStatedCoordinates(stored, recordedToStated(stored, Side::Fixed),
                               recordedToStated(stored, Side::Moving), log);
  }
  PairGrids grids = job.fixed && job.moving ? PairGrids{} : loggedGrids(stored);
  if (job.fixed) grids.fixed = readImageInfo(*job.fixed).geometry;
  if (job.moving) grids.moving = readImageInfo(*job.moving).geometry;
  if (!grids.fixed) grids.fixed = like;
  const AffineMap fixed = grids.fixed ? toStated(stored, *grids.fixed, Side::Fixed) : AffineMap{};
  const AffineMap moving = grids.moving ? toStated(stored, *grids.moving, Side::Moving) : fixed;
  const bool converts = !fixed.linear.isIdentity() || !fixed.offset.isZero() || !moving.linear.isIdentity() ||
                        !moving.offset.isZero();
  if (converts && !(grids.fixed && grids.moving)) {
    log.warning(
        "{} was fitted in ITK's coordinates, and its {} image is taken to be {}. Name it with --{} if it is "
        "not.",
        stored.keys.source(), grids.fixed ? "moving" : "fixed", grids.fixed ? "in the fixed one's" : "in mm",
        grids.fixed ? "moving" : "fixed");
  } else if (converts) {
    log.info(fmt::format("{} was fitted in ITK's coordinates. The export is in the images' own, in mm.",
                         stored.keys.source()));
  } else if (!grids.fixed) {
    log.info(
        fmt::format("{} does not record its images' units, which are taken for mm. If they are not, name the "
                    "images with --fixed and --moving.",
                    stored.keys.source()));
  }
  return inStatedCoordinates(stored, fixed, moving, log);
}

void requireItkEqual(const ExportJob& job, const StoredTransform& stored) {
  if (const std::optional<std::string> obstacle = obstacleToItk(stored.chain)) {
    throw Error(
        R"({} has no equal among ITK's transforms: {}. Export it as a displacement field, as with "-o )"
        R"(field.nii.gz".)",
        job.transformFile.string(), *obstacle);
  }
}

void exportItkTransform(const ExportJob& job, const FittedTransform& stored, Log& log) {
  makeFolder(job.output.parent_path());
  writeItkTransformFile(itkTransformsOf(stored.chain, stored.dimension), job.output);
  log.info(fmt::format("Wrote {}", job.output.string()));
}

void exportField(const ExportJob& job, const FittedTransform& stored, const std::optional<Geometry>& like,
                 Log& log) {
  if (kindOf(job.output).format == nullptr) {
    throw Error(
        "The ending of {} names no format to export. Use .tfm or .h5 for an ITK transform, or .nii.gz, .mha "
        "or .nrrd for a displacement field.",
        job.output.string());
  }
  const std::optional<ResultGrid> grid =
      like ? stored.gridLike(stored.asFitted(*like, Side::Fixed), job.like.value().string()) : stored.grid();
  if (!grid) {
    throw Error(R"(A displacement field needs a grid, and {} names none. Give one with "--like FIXED".)",
                job.transformFile.string());
  }
  WarpFiles files(stored);
  files.add({{{grid->placed, grid->placed}, {.product = Product::Displacements}}, job.output});
  makeFolder(job.output.parent_path());
  files.write({job.options.device}, log);
}

}  // namespace

void runExport(const ExportJob& job, Log& log) {
  withThreadLimit(job.options.threads, [&] {
    const StoredTransform stored = loadTransform(job.transformFile, log);
    std::vector<fs::path> images;
    for (const auto& image : {job.fixed, job.moving}) {
      if (image) images.push_back(*image);
    }
    job.checkOutputs(images, stored.files, {job.output});
    if (!stored.usesDirections()) {
      log.warning(
          R"({} has (UseDirectionCosines "false"). Other tools heed directions, so set those of both )"
          "images to the identity before you apply the export.",
          job.transformFile.string());
    }
    const std::optional<Geometry> like = job.likeGrid(log);
    if (!isWritableItkTransformName(job.output))
      return exportField(job, statedFormOf(stored, job, like, log), like, log);
    requireItkEqual(job, stored);
    if (like && recordsUnits(stored))
      log.warning("{} has no grid, so --like has no effect. It is for a field.", job.output.string());
    exportItkTransform(job, statedFormOf(stored, job, like, log), log);
  });
}

}  // namespace warpix
