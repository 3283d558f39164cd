#include "Jobs/Apply/StatedForm.h"

#include "Common/Base/Error.h"
#include "Common/IO/ImageFile.h"
#include "Components/Registrations/StatedTransform.h"
#include "Jobs/Runs/LoggedInputs.h"

namespace warpix {
namespace {

AffineMap toStated(const FittedTransform& transform, const Geometry& image, Side side) {
  if (const std::optional<AffineMap> map = toStatedBy(transform, image, side)) return *map;
  throw Error(
      "{} was fitted on slices that ITK stacked wrongly, and so has no equal in the images' true space. "
      "Register them again.",
      transform.keys.source());
}

bool changes(const FittedTransform& transform, const std::optional<Geometry>& image, Side side) {
  if (!image) return false;
  const AffineMap map = toStated(transform, *image, side);
  return !map.linear.isIdentity() || !map.offset.isZero();
}

}  // namespace

PairGrids loggedGridsOf(const StoredTransform& stored) try {
  if (stored.files.empty()) return {};
  const std::filesystem::path folder = std::filesystem::absolute(stored.files.front()).parent_path();
  const LoggedRun record = readLoggedRun(folder);
  const LoggedInputs inputs(folder, record);
  const auto gridAt = [&](const std::string& flag) {
    const std::optional<LoggedInputs::Found> found = inputs.find(flag);
    return found && found->path ? std::optional(readImageInfo(*found->path).geometry) : std::nullopt;
  };
  const std::optional<Geometry> fixed = gridAt("-f");
  const std::optional<ResultGrid> grid = stored.grid();
  // A chain has the files of several runs, and a name of its own.
  const bool isThatRuns = stored.keys.source() == stored.files.front();
  if (!isThatRuns || !fixed || !grid || stored.asFitted(*fixed, Side::Fixed).size != grid->header.size)
    return {};
  return {fixed, gridAt("-m")};
} catch (const Error&) {
  return {};  // the caller then does without them, and says so
}

FittedTransform statedBy(const PairGrids& images, const FittedTransform& transform) {
  const AffineMap fixed = images.fixed ? toStated(transform, *images.fixed, Side::Fixed) : AffineMap{};
  const AffineMap moving = images.moving ? toStated(transform, *images.moving, Side::Moving) : fixed;
  FittedTransform stated = inStatedCoordinates(transform, fixed, moving);
  if (images.moving) stated.movingGrid = stated.gridLike(*images.moving, "The moving image").header;
  return stated;
}

FittedTransform statedFormOf(const StoredTransform& stored, const PairGrids& given,
                             const std::optional<Geometry>& like, Log& log) {
  if (recordsUnits(stored))
    return inStatedCoordinates(stored, recordedToStated(stored, Side::Fixed),
                               recordedToStated(stored, Side::Moving));
  PairGrids grids = given.fixed && given.moving ? given : loggedGridsOf(stored);
  if (given.fixed) grids.fixed = given.fixed;
  if (given.moving) grids.moving = given.moving;
  if (std::optional<Geometry>& result = stored.isInverse ? grids.moving : grids.fixed; !result) result = like;
  const bool converts =
      changes(stored, grids.fixed, Side::Fixed) || changes(stored, grids.moving, Side::Moving);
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
  return statedBy(grids, stored);
}

}  // namespace warpix
