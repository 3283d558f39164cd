#include "Components/Registrations/StatedTransform.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Image/Coordinates.h"
#include "Components/Inverses/NestedTransform.h"
#include "Components/Transforms/GridKeys.h"

namespace warpix {
namespace {

bool isIdentity(const AffineMap& map) { return map.linear.isIdentity(0) && map.offset.isZero(0); }

bool isReversal(const std::vector<PlaneOfChannel>& slices) {
  return std::ranges::is_sorted(slices, std::greater(), &PlaneOfChannel::plane);
}

Geometry withLastSliceFirst(Geometry grid) {
  grid.origin = grid.cropped({{0, 0, grid.size[2] - 1}}).origin;
  for (PerAxis& row : grid.direction) row[2] = -row[2];
  return grid;
}

// The transform for images whose places these maps have changed.
TransformChain chainBetween(const AffineMap& ofFixed, const FittedTransform& transform,
                            const AffineMap& ofMoving) {
  if (isIdentity(ofFixed) && isIdentity(ofMoving)) return transform.chain;
  const int dimension = transform.dimension;
  return followedBy(followedBy(chainOf(ofFixed.inverse(), dimension), transform.chain, dimension),
                    chainOf(ofMoving, dimension), dimension);
}

Geometry statedGrid(const FittedTransform& transform, const Geometry& placed, const Geometry& header,
                    const AffineMap& toStated) {
  Geometry grid = mappedGrid(placed, toStated);
  if (!transform.usesDirections()) grid.direction = header.direction;
  return withTags(grid, {.forms = tagsOf(header).forms});
}

}  // namespace

std::optional<AffineMap> toStatedBy(const FittedTransform& transform, const Geometry& image, Side side) {
  Geometry fitted = transform.asFitted(image, side);
  const GridTags& tags = tagsOf(image);
  if (transform.coordinates == Coordinates::Itk52 && !tags.itk52Slices.empty() && fitted == tags.itk52) {
    if (fitted.size != image.size || !isReversal(tags.itk52Slices)) return std::nullopt;
    fitted = withLastSliceFirst(fitted);
  }
  return mapBetween(transform.gridLike(fitted, "The image").placed,
                    transform.gridLike(image, "The image").placed);
}

AffineMap recordedToStated(const FittedTransform& transform, Side side) {
  const std::optional<ResultGrid> fixed = transform.grid();
  if (!fixed || transform.coordinates == Coordinates::Itk52) return {};
  const Geometry& grid = side == Side::Fixed ? fixed->header : transform.movingGrid.value_or(fixed->header);
  // Two pictures without a size were registered pixel for pixel, and each is read with its own default.
  const bool areDefaults =
      hasDefaultPixels(fixed->header) && hasDefaultPixels(grid) && hasDefaultPixels(itkFormOf(grid));
  const Geometry read = transform.coordinates == Coordinates::Itk ? statedFormOf(grid)
                        : areDefaults                             ? itkFormOf(grid)
                                                                  : grid;
  return mapBetween(transform.placed(grid), transform.placed(read));
}

FittedTransform inStatedCoordinates(const FittedTransform& transform, const AffineMap& fixedToStated,
                                    const AffineMap& movingToStated) {
  FittedTransform stated = transform;
  stated.coordinates = Coordinates::Stated;
  if (isIdentity(fixedToStated) && isIdentity(movingToStated)) return stated;
  stated.chain = chainBetween(fixedToStated, transform, movingToStated);
  if (const std::optional<ResultGrid> fixed = transform.grid())
    writeGridKeys(stated.keys, "", statedGrid(transform, fixed->placed, fixed->header, fixedToStated));
  if (const std::optional<Geometry>& moving = transform.movingGrid)
    stated.movingGrid = statedGrid(transform, transform.placed(*moving), *moving, movingToStated);
  // Other programs are to read a field's numbers as they are.
  stated.keys.erase("FixedImageUnits");
  return stated;
}

FittedTransform heedingDirections(const FittedTransform& transform, Log& log) {
  if (transform.usesDirections()) return transform;
  const std::optional<ResultGrid> fixed = transform.grid();
  const std::optional<Geometry>& moving = transform.movingGrid;
  if (!moving && fixed && fixed->header.direction != fixed->placed.direction) {
    throw Error(
        R"({} has (UseDirectionCosines "false"), and does not record the moving image's direction. Keep its )"
        R"(elastix.log beside it, with the images that it names, or register them again with warpix.)",
        transform.keys.source());
  }
  if (!moving) {
    log.warning(
        R"({} has (UseDirectionCosines "false"). The direction of its moving image is taken to be the )"
        "identity, as that of its fixed image is.",
        transform.keys.source());
  }
  FittedTransform heeding = transform;
  heeding.chain = chainBetween(fixed ? mapBetween(fixed->placed, fixed->header) : AffineMap{}, transform,
                               moving ? mapBetween(transform.placed(*moving), *moving) : AffineMap{});
  heeding.keys.set("UseDirectionCosines", true);
  return heeding;
}

FittedTransform inStatedWorld(const FittedTransform& transform, Log& log) {
  FittedTransform heeding = heedingDirections(transform, log);
  if (heeding.coordinates == Coordinates::Stated) return heeding;
  if (!recordsUnits(heeding)) {
    log.info(fmt::format(
        R"({} does not record its images' units, which are taken for mm. If they are not, convert )"
        R"(it first by "warpix export" with --fixed and --moving.)",
        heeding.keys.source()));
  }
  return inStatedCoordinates(heeding, recordedToStated(heeding, Side::Fixed),
                             recordedToStated(heeding, Side::Moving));
}

}  // namespace warpix
