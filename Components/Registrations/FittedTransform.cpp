#include "Components/Registrations/FittedTransform.h"

#include "Common/Base/Error.h"
#include "Common/Image/Regions.h"
#include "Common/Parameters/ParameterText.h"
#include "Components/Transforms/GridKeys.h"

namespace warpix {

void FittedTransform::adopt(const ResultImage& settings) {
  keys = transformOn(grid().value().header, {}, usesDirections(), settings).keys;
}

std::optional<ResultGrid> FittedTransform::grid() const {
  if (!keys.has("Size")) return std::nullopt;
  const Geometry header = readGridKeys(keys, "", dimension);
  ResultGrid grid{placed(header), header};
  if (usesDirections()) return grid;
  const Vector start = findVector(keys, "Index", dimension).value_or(Vector::Zero());
  const Vector origin = findVector(keys, "Origin", dimension).value_or(Vector::Zero());
  for (int axis = 0; axis < dimension; ++axis)
    grid.placed.origin[axis] = origin[axis] + header.spacing[axis] * start[axis];
  return grid;
}

ResultGrid FittedTransform::gridLike(const Geometry& image, std::string_view name) const {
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
  if (like) return gridLike(*like, "The image that gives the grid");
  if (!isInverse) return grid();
  return movingGrid ? std::optional(gridLike(*movingGrid, "The moving image")) : std::nullopt;
}

FittedTransform transformOn(const Geometry& grid, TransformChain chain, bool usesDirectionCosines,
                            const ResultImage& settings) {
  FittedTransform transform{std::move(chain), grid.dimension,
                            parseParameters(settings.transformFileBlocks(), "the transform")};
  writeGridKeys(transform.keys, "", grid);
  transform.keys.set("UseDirectionCosines", usesDirectionCosines);
  return transform;
}

}  // namespace warpix
