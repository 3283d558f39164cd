#include "Jobs/Apply/TransformixJob.h"

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/OutputChecks.h"
#include "Common/IO/OutputFile.h"
#include "Common/IO/PointFile.h"
#include "Common/Image/Luminance.h"
#include "Components/Inverses/MapPoints.h"
#include "Components/Registrations/InternalType.h"
#include "Components/Registrations/ResultImage.h"
#include "Jobs/Apply/WarpBatch.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

bool canWrite(const ImageInfo& info, const fs::path& path) {
  try {
    checkWritable(info, path);
    return true;
  } catch (const Error&) {
    return false;
  }
}

class Transformix {
 public:
  Transformix(const TransformixJob& job, Log& log)
      : job_(job), log_(log), stored_(loadTransform(job.transformFile, log)), grid_(stored_.grid()) {
    if (!job.image) return;
    movingGrid_ = stored_.gridLike(image_.emplace(*job.image).info().geometry, *job.image);
    if (grid_) return;
    log.info(fmt::format("{} names no grid, so results lie on that of {}.", job.transformFile.string(),
                         job.image->string()));
    grid_ = movingGrid_;
  }

  void run() {
    WarpBatch batch(stored_);
    const auto add = [&](WarpBatch::Item item) {
      checkOutputs(inputFiles(), {item.path});
      batch.add(std::move(item));
    };
    if (job_.writesField) add(fieldItem(Product::Displacements, "deformationField"));
    if (job_.writesDeterminant) add(fieldItem(Product::JacobianDeterminant, "spatialJacobian"));
    if (job_.writesJacobian) add(fieldItem(Product::JacobianMatrix, "fullSpatialJacobian"));
    if (image_) add(imageItem(*image_));
    if (job_.points) writePoints(*job_.points);
    batch.write({.device = job_.device, .logPrefix = "transformix", .logFolder = job_.outputFolder}, log_);
  }

 private:
  std::vector<fs::path> inputFiles() const {
    std::vector<fs::path> files = stored_.files;
    if (job_.image) files.push_back(*job_.image);
    if (job_.points) files.push_back(*job_.points);
    return files;
  }

  const ResultGrid& grid() const {
    if (grid_) return *grid_;
    throw Error(
        R"({} does not give the fixed image's grid. Add "-in IMAGE" to use that image's, or use "warpix )"
        R"(transform" or "warpix export" with "--like FIXED".)",
        job_.transformFile.string());
  }

  WarpBatch::Item fieldItem(Product product, std::string_view stem) const {
    return {grid(), {.product = product}, job_.outputFolder / ResultImage(stored_.keys).named(stem, "")};
  }

  WarpBatch::Item imageItem(const ImageSource& image) const {
    const ResultImage result(stored_.keys);
    const fs::path path = job_.outputFolder / result.fileName("");
    WarpBatch::Item item{grid(), result.settings(), path,
                         inInternalType(image, stored_.keys, result.settings().interpolator.order),
                         result.outputTo(path, {}).compresses};
    if (image.info().isColour &&
        !canWrite(resultInfoOf({stored_.chain, grid().header, item.settings, &image}), path)) {
      log_.info(
          fmt::format("{} cannot hold these colours, so it gets their luminance.", path.filename().string()));
      item.source =
          ImageSource(scalarImageOf(image.read(image.info().geometry.whole()), job_.image.value_or("")));
    }
    return item;
  }

  void writePoints(const fs::path& input) const {
    const int dimension = stored_.dimension;
    PointFile file = readPointFile(input, dimension, log_);
    const fs::path path = job_.outputFolder / (file.mesh ? "outputpoints.vtk" : "outputpoints.txt");
    checkOutputs(inputFiles(), {path});
    if (file.mesh) {
      writePointFile(mapPoints(stored_.chain, dimension, file.points), dimension, file.mesh, path);
    } else {
      // Without a grid, the index columns count world units.
      AffineMap fromIndex;
      if (grid_ || file.holdsIndices)
        fromIndex = stored_.fixedIndexToWorld().value_or(indexToWorld(grid().placed));
      if (file.holdsIndices) std::ranges::transform(file.points, file.points.begin(), fromIndex);
      const auto toMovingIndex =
          movingGrid_ ? std::optional(worldToIndex(movingGrid_->placed)) : std::nullopt;
      writeTextFile(path, pointTable(file.points, mapPoints(stored_.chain, dimension, file.points), dimension,
                                     fromIndex.inverse(), toMovingIndex));
    }
    log_.info(fmt::format("Wrote {}", path.string()));
  }

  const TransformixJob& job_;
  Log& log_;
  StoredTransform stored_;
  std::optional<ResultGrid> grid_;
  std::optional<ImageSource> image_;
  std::optional<ResultGrid> movingGrid_;
};

}  // namespace

void runTransformix(const TransformixJob& job, Log& log) {
  withThreadLimit(job.threads, [&] { Transformix(job, log).run(); });
}

}  // namespace warpix
