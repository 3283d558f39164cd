#include "Jobs/Apply/TransformJob.h"

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/IO/Formats.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/ItkTransformFile.h"
#include "Common/IO/OutputChecks.h"
#include "Jobs/Apply/PointsJob.h"
#include "Jobs/Apply/WarpFiles.h"
#include "Jobs/Common/OutputPlaces.h"
#include "Jobs/TransformFiles/ItkExport.h"
#include "Jobs/TransformFiles/TransformFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> withFilesRead(std::vector<fs::path> inputs, const ExportJob& job,
                                    const StoredTransform& stored) {
  inputs.insert(inputs.end(), stored.files.begin(), stored.files.end());
  if (job.like) inputs.push_back(*job.like);
  return inputs;
}

std::optional<ResultGrid> likeGrid(const ExportJob& job, const StoredTransform& stored, Log& log) {
  if (!job.like) return std::nullopt;
  const ImageHeader header = readHeader(*job.like);
  log.warnings(header.warnings);
  return stored.gridLike(header.info.geometry, job.like->string());
}

void transformImages(const TransformJob& job, const StoredTransform& stored, Log& log) {
  const std::vector<fs::path> outputs = outputsFor(job.images, job.output);
  checkOutputs(withFilesRead(job.images, job, stored), outputs);
  ApplyOptions options = job.options;
  if (const auto like = likeGrid(job, stored, log)) options.like = like->header;
  WarpFiles files(stored);
  for (size_t at = 0; at < outputs.size(); ++at) {
    const Source source = openImage(job.images[at]);
    log.warnings(source.warnings());
    files.add({.plan = planImage(stored, source, options, log), .path = outputs[at], .options = options});
  }
  makeFolder(outputs.front().parent_path());
  files.write({options.device}, log);
}

void exportItkTransform(const ExportJob& job, const StoredTransform& stored, Log& log) {
  if (const std::optional<std::string> obstacle = obstacleToItk(stored.chain)) {
    throw Error(
        R"({} has no equal among ITK's transforms: {}. Export it as a displacement field, as with "-o )"
        R"(field.nii.gz".)",
        job.transformFile.string(), *obstacle);
  }
  if (job.like)
    log.warning("{} has no grid, so --like has no effect. It is for a field.", job.output.string());
  makeFolder(job.output.parent_path());
  writeItkTransformFile(itkTransformsOf(stored.chain, stored.dimension), job.output);
  log.info(fmt::format("Wrote {}", job.output.string()));
}

void exportField(const ExportJob& job, const StoredTransform& stored, Log& log) {
  if (kindOf(job.output).format == nullptr) {
    throw Error(
        "The ending of {} names no format to export. Use .tfm or .h5 for an ITK transform, or .nii.gz, .mha "
        "or "
        ".nrrd for a displacement field.",
        job.output.string());
  }
  const std::optional<ResultGrid> grid = job.like ? likeGrid(job, stored, log) : stored.grid();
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

void runTransform(const TransformJob& job, Log& log) {
  withThreadLimit(job.options.threads, [&] {
    StoredTransform stored = loadTransform(job.transformFile, log);
    stored.isInverse = job.inverts;
    if (!job.points) return transformImages(job, stored, log);
    const fs::path output = outputsFor({*job.points}, job.output).front();
    checkOutputs(withFilesRead({*job.points}, job, stored), {output});
    transformPoints(stored, likeGrid(job, stored, log), *job.points, output, log);
  });
}

void runExport(const ExportJob& job, Log& log) {
  withThreadLimit(job.options.threads, [&] {
    const StoredTransform stored = loadTransform(job.transformFile, log);
    checkOutputs(withFilesRead({}, job, stored), {job.output});
    if (!stored.usesDirections()) {
      log.warning(
          R"({} has (UseDirectionCosines "false"). Other tools heed directions, so set those of both )"
          "images to the identity before you apply the export.",
          job.transformFile.string());
    }
    isWritableItkTransformName(job.output) ? exportItkTransform(job, stored, log)
                                           : exportField(job, stored, log);
  });
}

}  // namespace warpix
