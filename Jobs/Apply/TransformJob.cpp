#include "Jobs/Apply/TransformJob.h"

#include "Common/Base/Parallel.h"
#include "Common/IO/Formats.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/OutputChecks.h"
#include "Common/IO/SeriesFile.h"
#include "Components/Registrations/FramewiseTransform.h"
#include "Components/Transforms/FrameChain.h"
#include "Jobs/Apply/PointsJob.h"
#include "Jobs/Apply/WarpFiles.h"
#include "Jobs/Common/OutputPlaces.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

std::optional<ResultGrid> likeGrid(const TransformJob& job, const StoredTransform& stored, Log& log) {
  const std::optional<Geometry> grid = job.likeGrid(log);
  if (!grid) return std::nullopt;
  return stored.gridLike(stored.asFitted(*grid, stored.resultSide()), job.like.value().string());
}

void transformImages(const TransformJob& job, const StoredTransform& stored, Log& log) {
  const std::vector<fs::path> outputs = outputsFor(job.images, job.output);
  job.checkOutputs(job.images, stored.files, outputs);
  ApplyOptions options = job.options;
  if (const auto like = likeGrid(job, stored, log)) options.like = like->header;
  ReadOptions reading = job.reading;
  reading.labels = options.labels;
  WarpFiles files(stored);
  for (size_t at = 0; at < outputs.size(); ++at) {
    const bool isStack = isFramewise(stored) && !frameFilesIn(job.images[at]).empty();
    const FrameStack stack =
        isStack ? openSeries(job.images[at], reading) : FrameStack{openImage(job.images[at], reading), {}};
    log.warnings(stack.whole.warnings());
    WarpFile file{
        .plan = planImage(stored, stack.whole, options, log), .path = outputs[at], .options = options};
    if (isStack && !stored.isInverse)
      file.chain =
          ontoStack(stored.chain, stack, file.plan.source.value().info().geometry, stored.usesDirections());
    files.add(std::move(file));
  }
  makeFolder(outputs.front().parent_path());
  files.write({options.device}, log);
}

}  // namespace

void writeTransformed(const StoredTransform& stored, const Source& image, const ApplyOptions& options,
                      const fs::path& output, std::vector<fs::path> inputs, Log& log) {
  withThreadLimit(options.threads, [&] {
    inputs.insert(inputs.end(), stored.files.begin(), stored.files.end());
    checkOutputs(inputs, {output});
    log.warnings(image.warnings());
    WarpFiles files(stored);
    files.add({.plan = planImage(stored, image, options, log), .path = output, .options = options});
    makeFolder(withoutLastSlash(output).parent_path());
    files.write({options.device}, log);
  });
}

void runTransform(const TransformJob& job, Log& log) {
  withThreadLimit(job.options.threads, [&] {
    const auto [stored, images] = job.load(log);
    if (images.fixed || images.moving)
      log.warning(
          "--fixed and --moving are for FLIRT's matrices, so some have no effect. --like gives the grid.");
    if (!job.points) return transformImages(job, stored, log);
    const fs::path output = outputsFor({*job.points}, job.output).front();
    job.checkOutputs({*job.points}, stored.files, {output});
    transformPoints(stored, likeGrid(job, stored, log), *job.points, output, log);
  });
}

}  // namespace warpix
