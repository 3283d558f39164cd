#include "Jobs/Apply/TransformJob.h"

#include <cmath>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/IO/Formats.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/ItkTransformFile.h"
#include "Common/IO/OutputChecks.h"
#include "Common/IO/PointFile.h"
#include "Components/Inverses/BoxGrid.h"
#include "Components/Inverses/MapPoints.h"
#include "Components/Registrations/ResultImage.h"
#include "Jobs/Apply/WarpBatch.h"
#include "Jobs/Common/OutputPlaces.h"
#include "Jobs/TransformFiles/ItkExport.h"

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
  const ImageHeader header = naming("read", *job.like, [&] { return readHeader(*job.like); });
  for (const std::string& warning : header.warnings) log.warning(warning);
  return stored.gridLike(header.info.geometry, *job.like);
}

// An image's grid, moved and resized to cover where the chain takes the image.
Geometry gridOverMapped(Geometry grid, const TransformChain& chain) {
  constexpr int steps = 16;
  const AffineMap toWorld = indexToWorld(grid);
  const Vector step = (toVector(grid.size) - Vector::Ones()) / steps;
  // Between images in different units, the spacing must change too.
  const double scale =
      std::pow(std::abs(determinantOf(chain.spatialJacobian(centreOf(grid)))), 1.0 / grid.dimension);
  if (scale > 2 || (scale > 0 && scale < 0.5)) {
    for (int axis = 0; axis < grid.dimension; ++axis) grid.spacing[axis] *= scale;
  }
  const AffineMap toIndex = worldToIndex(grid);
  Bounds reached;
  forEachIndex({}, onAxes(grid.dimension, steps), [&](const Index& at) {
    reached.include(toIndex(chain.map(toWorld(toVector(at).cwiseProduct(step)))));
  });
  const Vector first = nearestIndex(reached.low);
  const Vector size = nearestIndex(reached.high) - first + Vector::Ones();
  if (!(size.prod() < 1e3 * static_cast<double>(grid.voxelCount()) && first.norm() < 1e15)) {
    throw Error(
        R"(The transform spreads the image too far to choose a grid for it. Give one with "--like MOVING".)");
  }
  Region region;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    region.start[axis] = static_cast<int64_t>(first[axis]);
    region.size[axis] = static_cast<int64_t>(size[axis]);
  }
  return grid.cropped(region);
}

// For when neither --like nor the transform file gives one.
ResultGrid defaultGrid(const ResultGrid& own, const fs::path& input, const TransformJob& job,
                       const StoredTransform& stored, Log& log) {
  if (!job.inverts) {
    log.info(
        fmt::format(R"({} names no grid, so the result lies on that of {}. "--like FIXED" chooses another.)",
                    job.transformFile.string(), input.string()));
    return own;
  }
  const Geometry placed = gridOverMapped(own.placed, stored.chain);
  Geometry header = placed;
  header.direction = own.header.direction;
  log.info(fmt::format(
      R"(The result gets {} voxels that cover where {} lands. "--like MOVING" puts it on the moving )"
      "image's grid.",
      placed.sizeText(), input.string()));
  return {placed, header};
}

WarpSettings settingsFor(const ImageInfo& image, const TransformJob& job, const StoredTransform& stored) {
  WarpSettings settings = ResultImage(stored.keys).settings();
  settings.product = job.areLabels ? Product::Labels : Product::Image;
  settings.inverts = job.inverts;
  settings.pixelType = job.pixelType.value_or(image.pixelType);
  // The file's value suits the moving image's intensities, and would be a new label.
  settings.defaultValue = job.defaultValue.value_or(job.areLabels ? 0 : settings.defaultValue);
  if (job.order) settings.interpolator = {*job.order, *job.order == 1};
  return settings;
}

void transformImages(const TransformJob& job, const StoredTransform& stored, Log& log) {
  const std::vector<fs::path> outputs = outputsFor(job.images, job.output);
  checkOutputs(withFilesRead(job.images, job, stored), outputs);
  std::optional<ResultGrid> grid = likeGrid(job, stored, log);
  if (!grid && !job.inverts) grid = stored.grid();
  WarpBatch batch(stored);
  for (size_t at = 0; at < outputs.size(); ++at) {
    const fs::path& input = job.images[at];
    const ImageSource source(input);
    const ResultGrid own = stored.gridLike(source.info().geometry, input);
    batch.add({grid ? *grid : defaultGrid(own, input, job, stored, log),
               settingsFor(source.info(), job, stored), outputs[at], source});
  }
  makeFolder(outputs.front().parent_path());
  batch.write({.device = job.device}, log);
}

Image computeItem(const StoredTransform& stored, const WarpBatch::Item& item, const TransformJob& job,
                  Log& log) {
  Image result;
  withThreadLimit(job.threads,
                  [&] { result = WarpBatch(stored).compute(item, {.device = job.device}, log); });
  return result;
}

AffineMap indexToWorldOf(const fs::path& points, const TransformJob& job, const StoredTransform& stored,
                         Log& log) {
  if (const auto like = likeGrid(job, stored, log)) return indexToWorld(like->placed);
  if (const auto fixed = stored.fixedIndexToWorld(); fixed && !job.inverts) return *fixed;
  throw Error(
      R"({0} holds indices of the {1} image, whose grid {2} does not give. Name that image with --like, or )"
      R"(start the file with "point" if these are world coordinates.)",
      points.string(), job.inverts ? "moving" : "fixed", job.transformFile.string());
}

void transformPoints(const fs::path& input, const TransformJob& job, const StoredTransform& stored,
                     Log& log) {
  const fs::path output = outputsFor({input}, job.output).front();
  checkOutputs(withFilesRead({input}, job, stored), {output});
  const int dimension = stored.dimension;
  PointFile file = readPointFile(input, dimension, log);
  if (file.holdsIndices)
    std::ranges::transform(file.points, file.points.begin(), indexToWorldOf(input, job, stored, log));
  const std::vector<Vector> mapped = job.inverts
                                         ? invertPoints(stored.chain, dimension, std::move(file.points), log)
                                         : mapPoints(stored.chain, dimension, std::move(file.points));
  if (!job.inverts)
    log.info("The points went from the fixed to the moving image. --inverse goes the other way.");
  makeFolder(output.parent_path());
  writePointFile(mapped, dimension, file.mesh, output);
  log.info(fmt::format("Wrote {}", output.string()));
}

void exportItkTransform(const ExportJob& job, const StoredTransform& stored, Log& log) {
  if (const std::optional<std::string> obstacle = obstacleToItk(stored.chain)) {
    throw Error(
        R"({} has no equal among ITK's transforms: {}. Export it as a displacement field, as with "-o )"
        R"(field.nii.gz".)",
        job.transformFile.string(), *obstacle);
  }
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
  WarpBatch batch(stored);
  batch.add({{grid->placed, grid->placed}, {.product = Product::Displacements}, job.output});
  makeFolder(job.output.parent_path());
  batch.write({.device = job.device}, log);
}

}  // namespace

void runTransform(const TransformJob& job, Log& log) {
  withThreadLimit(job.threads, [&] {
    const StoredTransform stored = loadTransform(job.transformFile, log);
    job.points ? transformPoints(*job.points, job, stored, log) : transformImages(job, stored, log);
  });
}

Image transformImage(const StoredTransform& stored, const Image& image, const std::optional<Geometry>& like,
                     TransformJob job, Log& log) {
  job.transformFile = stored.keys.source();
  const ResultGrid own = stored.gridLike(image.geometry(), "The image");
  std::optional<ResultGrid> grid = job.inverts ? std::nullopt : stored.grid();
  if (like) grid = stored.gridLike(*like, "The image that gives the grid");
  return computeItem(stored,
                     {grid ? *grid : defaultGrid(own, "the image", job, stored, log),
                      settingsFor(image.info(), job, stored), "the result", ImageSource(image)},
                     job, log);
}

Image computeField(const StoredTransform& stored, Product product, const std::optional<Geometry>& like,
                   const TransformJob& job, Log& log) {
  if (job.inverts && product != Product::Displacements)
    throw Error(
        "An inverse has no Jacobian of its own. Save it and load it, or take the forward transform's.");
  if (!like && (job.inverts || !stored.grid()))
    throw Error("A field needs a grid, and {} names none for this direction. Give an image as like.",
                stored.keys.source());
  const ResultGrid grid = like ? stored.gridLike(*like, "The image that gives the grid") : *stored.grid();
  return computeItem(stored, {grid, {.product = product, .inverts = job.inverts}, "the field"}, job, log);
}

void runExport(const ExportJob& job, Log& log) {
  withThreadLimit(job.threads, [&] {
    const StoredTransform stored = loadTransform(job.transformFile, log);
    checkOutputs(withFilesRead({}, job, stored), {job.output});
    if (!stored.usesDirections()) {
      log.warning(fmt::format(
          R"({} has (UseDirectionCosines "false"). Other tools heed directions, so set those of both )"
          "images to the identity before you apply the export.",
          job.transformFile.string()));
    }
    isWritableItkTransformName(job.output) ? exportItkTransform(job, stored, log)
                                           : exportField(job, stored, log);
  });
}

}  // namespace warpix
