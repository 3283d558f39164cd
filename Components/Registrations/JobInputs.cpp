#include "Components/Registrations/JobInputs.h"

#include "Common/Error.h"
#include "Common/IO/ImageFile.h"
#include "Common/Luminance.h"
#include "Common/Parallel.h"
#include "Components/Transforms/TransformFile.h"

namespace warpix {
namespace {

Image readPlaced(const std::filesystem::path& path, bool usesDirectionCosines) {
  const Image image = readImage(path);
  return usesDirectionCosines ? image : image.withGeometry(image.geometry().withoutDirection());
}

Mask readMask(const std::filesystem::path& path, bool usesDirectionCosines) {
  Mask mask(readPlaced(path, usesDirectionCosines));
  if (!mask.boundingBox())
    throw Error("The mask {} is empty. Give one with non-zero voxels where the images should match, or none.",
                path.string());
  return mask;
}

}  // namespace

JobHeaders readJobHeaders(const RegistrationJob& job) {
  const Geometry fixed = readImageInfo(job.fixed).geometry;
  if (fixed.dimension < 2 || fixed.dimension > 3) {
    throw Error(
        "{} is a {}-D image ({}), and warpix registers 2-D and 3-D images. Extract one volume from it.",
        job.fixed.string(), fixed.dimension, fixed.sizeText());
  }
  const auto matchingHeader = [&](const std::filesystem::path& path) {
    const Geometry other = readImageInfo(path).geometry;
    if (other.dimension == fixed.dimension) return other;
    throw Error(
        "{} is {}-D ({}), but the fixed image {} is {}-D ({}). Give images and masks of one dimension.",
        path.string(), other.dimension, other.sizeText(), job.fixed.string(), fixed.dimension,
        fixed.sizeText());
  };
  if (job.fixedMask) matchingHeader(*job.fixedMask);
  if (job.movingMask) matchingHeader(*job.movingMask);
  return {fixed, matchingHeader(job.moving)};
}

StageInputs readJobInputs(const RegistrationJob& job, int dimension, bool usesDirectionCosines, Log& log) {
  StageInputs inputs;
  const std::vector<std::function<void()>> readers{
      [&] { inputs.fixed = scalarImageOf(readPlaced(job.fixed, usesDirectionCosines), job.fixed); },
      [&] {
        if (job.fixedMask) inputs.fixedMask = readMask(*job.fixedMask, usesDirectionCosines);
      },
      [&] { inputs.moving = scalarImageOf(readPlaced(job.moving, usesDirectionCosines), job.moving); },
      [&] {
        if (job.movingMask) inputs.movingMask = readMask(*job.movingMask, usesDirectionCosines);
      }};
  if (job.initialTransform) {
    StoredTransform stored = readTransformFile(*job.initialTransform, {dimension, usesDirectionCosines});
    for (const std::string& warning : stored.warnings) log.warning(warning);
    inputs.initial = std::move(stored.chain);
  }
  parallelParts(static_cast<int>(readers.size()), [&](int reader) { readers[reader](); });
  return inputs;
}

}  // namespace warpix
