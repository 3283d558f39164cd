#include "Jobs/Apply/PointsJob.h"

#include "Common/Base/Error.h"
#include "Common/IO/Points/PointFile.h"
#include "Components/Registrations/ApplyTransform.h"
#include "Components/Registrations/FramewiseTransform.h"
#include "Components/Transforms/FrameChain.h"
#include "Jobs/Common/OutputPlaces.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// Of the image that points come from, or go to. Nothing if the transform does not know its grid.
std::optional<AffineMap> indexToWorldOf(const FittedTransform& transform, bool isFixed) {
  if (isFixed) return transform.fixedIndexToWorld();
  if (!transform.movingGrid) return std::nullopt;
  return indexToWorld(transform.gridLike(*transform.movingGrid, "The moving image").placed);
}

std::vector<Vector> worldPointsOf(const PointFile& file, const fs::path& input,
                                  const FittedTransform& transform, const std::optional<ResultGrid>& like,
                                  Log& log) {
  if (!file.holdsIndices) {
    if (like) {
      log.warning(
          R"({} holds world coordinates, so --like has no effect. Start it with "index" if it holds indices.)",
          input.string());
    }
    return file.points;
  }
  const std::optional<AffineMap> grid =
      like ? indexToWorld(like->placed) : indexToWorldOf(transform, !transform.isInverse);
  if (!grid) {
    throw Error(
        R"({0} holds indices of the {1} image, whose grid {2} does not give. Name that image with --like, or )"
        R"(start the file with "point" if these are world coordinates.)",
        input.string(), transform.isInverse ? "moving" : "fixed", transform.keys.source());
  }
  std::vector<Vector> points(file.points.size());
  std::ranges::transform(file.points, points.begin(), grid->after(file.toIndexOf(*grid)));
  return points;
}

std::optional<Geometry> inputGridOf(const FittedTransform& transform, const std::optional<ResultGrid>& like) {
  std::optional<ResultGrid> grid = like;
  if (!grid) grid = transform.isInverse ? transform.resultGrid({}) : transform.grid();
  return grid ? std::optional(grid->placed) : std::nullopt;
}

}  // namespace

void transformPoints(const FittedTransform& transform, const std::optional<ResultGrid>& like,
                     const fs::path& input, const fs::path& output, Log& log) {
  checkPointEnding({input, output}, transform.dimension);
  const std::optional<Geometry> series =
      isFramewise(transform) ? transform.headerOf(Side::Fixed) : std::nullopt;
  const PointFile file = readPointFile(input, transform.dimension, transform.coordinates, log,
                                       series ? std::optional(frameCountOf(*series)) : std::nullopt);
  const bool namesFrames = file.dimension < transform.dimension;
  // All frames have the same grids.
  const FittedTransform own = namesFrames ? frameOf(transform, 0) : transform;
  const std::optional<ResultGrid> ownLike =
      like ? std::optional(own.gridLike(like->header, "The image")) : like;
  if (const auto grid = inputGridOf(own, ownLike); grid && own.coordinates == Coordinates::Stated)
    checkUnit(file, *grid, input, log);
  std::vector<Vector> points = worldPointsOf(file, input, own, ownLike, log);
  for (size_t i = 0; i < file.frames.size() && i < points.size(); ++i)
    points[i][own.dimension] = timeOfFrame(series.value(), file.frames[i]);
  std::vector<Vector> mapped = applyTransform(transform, std::move(points), log);
  if (namesFrames) {
    for (Vector& point : mapped) point[own.dimension] = 0;
  }
  if (!transform.isInverse)
    log.info("The points went from the fixed to the moving image. --inverse goes the other way.");
  makeFolder(output.parent_path());
  writePointFile(file, std::move(mapped), {input, output, indexToWorldOf(own, own.isInverse)}, log);
  log.info(fmt::format("Wrote {}", output.string()));
}

}  // namespace warpix
