#include "Jobs/Apply/PointsJob.h"

#include "Common/Base/Error.h"
#include "Common/IO/Points/PointFile.h"
#include "Components/Registrations/ApplyTransform.h"
#include "Jobs/Common/OutputPlaces.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

AffineMap indexToWorldOf(const fs::path& points, const FittedTransform& transform,
                         const std::optional<ResultGrid>& like) {
  if (like) return indexToWorld(like->placed);
  if (const auto fixed = transform.fixedIndexToWorld(); fixed && !transform.isInverse) return *fixed;
  throw Error(
      R"({0} holds indices of the {1} image, whose grid {2} does not give. Name that image with --like, or )"
      R"(start the file with "point" if these are world coordinates.)",
      points.string(), transform.isInverse ? "moving" : "fixed", transform.keys.source());
}

}  // namespace

void transformPoints(const FittedTransform& transform, const std::optional<ResultGrid>& like,
                     const fs::path& input, const fs::path& output, Log& log) {
  const int dimension = transform.dimension;
  PointFile file = readPointFile(input, dimension, log);
  if (file.holdsIndices) {
    std::ranges::transform(file.points, file.points.begin(), indexToWorldOf(input, transform, like));
  } else if (like) {
    log.warning(
        R"({} holds world coordinates, so --like has no effect. Start it with "index" if it holds indices.)",
        input.string());
  }
  const std::vector<Vector> mapped = applyTransform(transform, std::move(file.points), log);
  if (!transform.isInverse)
    log.info("The points went from the fixed to the moving image. --inverse goes the other way.");
  makeFolder(output.parent_path());
  writePointFile(mapped, dimension, file.mesh, output);
  log.info(fmt::format("Wrote {}", output.string()));
}

}  // namespace warpix
