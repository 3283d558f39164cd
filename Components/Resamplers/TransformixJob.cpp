#include "Components/Resamplers/TransformixJob.h"

#include "Common/Error.h"
#include "Common/IO/ImageFile.h"
#include "Common/Luminance.h"
#include "Common/Parallel.h"
#include "Components/DeviceKeys.h"
#include "Components/Resamplers/ResultImage.h"
#include "Components/Transforms/TransformFile.h"

namespace warpix {
namespace {

// Two cores resample this many voxels in the time that a GPU takes to start.
constexpr int64_t smallResultVoxels = 8'000'000;

void resampleImage(const TransformixJob& job, const StoredTransform& stored, Log& log) {
  const Geometry grid = outputGridOf(stored.keys, stored.dimension);
  const ResultImage result(stored.keys);
  result.checkWritable(grid, job.outputFolder);
  const int dimension = readImageInfo(*job.image).geometry.dimension;
  if (dimension != stored.dimension || dimension < 2 || dimension > 3) {
    throw Error("{} is a {}-D image, and {} holds a {}-D transform. Both must be 2-D, or both 3-D.",
                job.image->string(), dimension, job.transformFile.string(), stored.dimension);
  }

  DeviceRequest request = deviceRequestOf(stored.keys);
  request.device = job.device;
  request.isSmallJob = grid.voxelCount() < smallResultVoxels;
  request.logPrefix = "transformix";
  request.logFolder = job.outputFolder;
  Devices devices(log, request);

  const bool usesDirections = stored.keys.get("UseDirectionCosines", true);
  Image image = scalarImageOf(readImage(*job.image), *job.image);
  if (!usesDirections) image = image.withGeometry(image.geometry().withoutDirection());
  const auto path = job.outputFolder / result.fileName("");
  const ImageSource source(image);
  writeWarp({stored.chain, usesDirections ? grid : grid.withoutDirection(), result.settings(), &source},
            result.outputTo(path, grid), devices, log);
  log.info(fmt::format("Wrote {}", path.string()));
}

}  // namespace

void runTransformix(const TransformixJob& job, Log& log) {
  withThreadLimit(job.threads, [&] {
    const StoredTransform stored = readTransformFile(job.transformFile);
    for (const std::string& warning : stored.warnings) log.warning(warning);
    if (job.image) resampleImage(job, stored, log);
  });
}

}  // namespace warpix
