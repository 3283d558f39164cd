#include "Components/Registrations/FittedTransform.h"

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"
#include "Common/Image/Coordinates.h"
#include "Common/Image/Regions.h"
#include "Common/Parameters/ParameterText.h"
#include "Components/Transforms/CoordinateKeys.h"
#include "Components/Transforms/FrameChain.h"
#include "Components/Transforms/GridKeys.h"

namespace warpix {
namespace {

// ITK 5.2 took a hyperstack's channels and frames for slices. A transform of its real slices is not in those.
Coordinates coordinatesFor(const FittedTransform& transform, const Geometry& image) {
  const std::optional<Geometry>& stacked = tagsOf(image).itk52;
  if (transform.coordinates != Coordinates::Itk52 || !stacked || stacked->size == image.size)
    return transform.coordinates;
  const std::optional<ResultGrid> fixed = transform.grid();
  const auto slices = static_cast<double>(fixed && transform.dimension == 3 ? fixed->header.size[2] : 0);
  const bool isNearer = slices * slices > static_cast<double>(stacked->size[2] * image.size[2]);
  return isNearer ? Coordinates::Itk52 : Coordinates::Itk;
}

// Frames pair up by their numbers, whatever times a file has been saved with.
Geometry withTimesOf(const Geometry& model, Geometry series) {
  const int last = model.dimension - 1;
  if (series.dimension != model.dimension || series.size[last] != model.size[last]) return series;
  series.origin[last] = model.origin[last];
  series.spacing[last] = model.spacing[last];
  return series;
}

}  // namespace

void FittedTransform::adopt(const ResultImage& settings) {
  keys = transformOn(grid().value().header, {}, usesDirections(), settings, coordinates, movingGrid).keys;
}

Geometry FittedTransform::asFitted(const Geometry& image, Side side) const {
  if (coordinates != Coordinates::Stated) return inCoordinates(image, coordinatesFor(*this, image));
  const std::optional<Geometry> model = headerOf(side);
  if (!model) return image;
  const Geometry own = placedWith(*model, image);
  return hasSeriesTransform(chain) ? withTimesOf(*model, own) : own;
}

Source FittedTransform::asFitted(const Source& image, Side side, Log& log) const {
  const Geometry& read = image.info().geometry;
  Source fitted = coordinates == Coordinates::Stated ? image.withGeometry(asFitted(read, side))
                                                     : inCoordinates(image, coordinatesFor(*this, read));
  const Geometry& taken = fitted.info().geometry;
  if (const std::optional<Geometry> model = headerOf(side); model && hasSeriesTransform(chain) &&
                                                            read.dimension == dimension &&
                                                            frameCountOf(read) != frameCountOf(*model)) {
    log.warning(
        "{} has {} frames, and the transform has {}. They are paired by their times, from {:g} in steps of "
        "{:g}.",
        image.name(), frameCountOf(read), frameCountOf(*model), model->origin[dimension - 1],
        model->spacing[dimension - 1]);
  }
  if (taken == read) return fitted;
  if (coordinates == Coordinates::Stated) {
    log.info(fmt::format("{} is placed as the registration's {} image was, with voxels of {}.", image.name(),
                         lowerCase(nameOf(side)), spacingText(taken)));
  } else {
    log.info(fmt::format("{} was fitted in ITK's coordinates, so {} is read in those: {} voxels of {}.",
                         keys.source(), image.name(), taken.sizeText(), spacingText(taken)));
  }
  return fitted;
}

std::optional<ResultGrid> FittedTransform::grid() const {
  if (!keys.has("Size")) return std::nullopt;
  const Geometry header = fixedGridIn(keys, dimension, coordinates);
  ResultGrid grid{placed(header), header};
  if (usesDirections()) return grid;
  const Vector start = findVector(keys, "Index", dimension).value_or(Vector::Zero());
  const Vector origin = findVector(keys, "Origin", dimension).value_or(Vector::Zero());
  for (int axis = 0; axis < dimension; ++axis)
    grid.placed.origin[axis] = origin[axis] + header.spacing[axis] * start[axis];
  return grid;
}

std::optional<Geometry> FittedTransform::headerOf(Side side) const {
  if (side == Side::Moving) return movingGrid;
  const std::optional<ResultGrid> fixed = grid();
  return fixed ? std::optional(fixed->header) : std::nullopt;
}

ResultGrid FittedTransform::gridLike(const Geometry& image, std::string_view name) const {
  const std::optional<Geometry> series = headerOf(Side::Fixed) ? headerOf(Side::Fixed) : movingGrid;
  if (series && image.dimension + 1 == dimension && hasSeriesTransform(chain))
    return gridLike(withFramesOf(image, *series), name);
  if (image.dimension < dimension) {
    throw Error(
        "{} is a {}-D image, and {} holds a {}-D transform. Give an image with at least as many axes.", name,
        image.dimension, keys.source(), dimension);
  }
  const Geometry frame = leadingAxesOf(image, dimension);
  return {placed(frame), frame};
}

std::optional<AffineMap> FittedTransform::fixedIndexToWorld() const {
  const std::optional<ResultGrid> fixed = grid();
  if (!fixed) return std::nullopt;
  return AffineMap{indexToWorld(fixed->placed).linear,
                   findVector(keys, "Origin", dimension).value_or(Vector::Zero())};
}

std::optional<ResultGrid> FittedTransform::resultGrid(const std::optional<Geometry>& like) const {
  if (like) return gridLike(asFitted(*like, resultSide()), "The image that gives the grid");
  if (!isInverse) return grid();
  return movingGrid ? std::optional(gridLike(*movingGrid, "The moving image")) : std::nullopt;
}

FittedTransform transformOn(const Geometry& grid, TransformChain chain, bool usesDirectionCosines,
                            const ResultImage& settings, Coordinates coordinates,
                            const std::optional<Geometry>& movingGrid) {
  FittedTransform transform{std::move(chain), grid.dimension,
                            parseParameters(settings.transformFileBlocks(), "the transform"), movingGrid};
  transform.coordinates = coordinates;
  writeGridKeys(transform.keys, "", grid);
  transform.keys.set("UseDirectionCosines", usesDirectionCosines);
  writeCoordinateKeys(transform.keys, coordinates, grid, movingGrid);
  return transform;
}

FittedTransform transformBetween(const PairGrids& grids, int dimension, TransformChain chain,
                                 bool usesDirectionCosines, const ResultImage& settings,
                                 Coordinates coordinates) {
  FittedTransform transform =
      transformOn(grids.fixed.value_or(Geometry{.dimension = dimension}), std::move(chain),
                  usesDirectionCosines, settings, coordinates, grids.moving);
  for (const char* key : {"Size", "Index", "Spacing", "Origin", "Direction"}) {
    if (!grids.fixed) transform.keys.erase(key);
  }
  return transform;
}

}  // namespace warpix
