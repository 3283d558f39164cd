#include "Components/Registrations/StatedTransform.h"

#include <algorithm>

#include "Common/Image/Coordinates.h"
#include "Components/Registrations/ApplyTransform.h"
#include "Components/Transforms/GridKeys.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/LinearTransforms.h"

namespace warpix {
namespace {

bool isIdentity(const AffineMap& map) { return map.linear.isIdentity(0) && map.offset.isZero(0); }

TransformChain::Link linkOf(const AffineMap& map, int dimension) {
  return {std::make_shared<AffineTransform>(dimension, map.linear, map.offset, Vector::Zero())};
}

bool isReversal(const std::vector<PlaneOfChannel>& slices) {
  return std::ranges::is_sorted(slices, std::greater(), &PlaneOfChannel::plane);
}

Geometry withLastSliceFirst(Geometry grid) {
  grid.origin = grid.cropped({{0, 0, grid.size[2] - 1}}).origin;
  for (PerAxis& row : grid.direction) row[2] = -row[2];
  return grid;
}

// An added link reads the chain's own argument, so nothing can precede it.
TransformChain composedChainOf(const FittedTransform& transform, Log& log) {
  const TransformChain& chain = transform.chain;
  const size_t head = chain.inseparableLength();
  if (const auto single = singleTransformOf(chain.first(head), transform.dimension)) {
    TransformChain composed{{{single}}};
    composed.links.insert(composed.links.end(), chain.links.begin() + static_cast<ptrdiff_t>(head),
                          chain.links.end());
    return composed;
  }
  const WarpPlan plan = planField(transform, Product::Displacements, {});
  const Image field = applyTransform(transform, plan, {}, log).withGeometry(plan.grid.placed);
  return {{{std::make_shared<DeformationFieldTransform>("", field, 1)}}};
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
                                    const AffineMap& movingToStated, Log& log) {
  FittedTransform stated = transform;
  stated.coordinates = Coordinates::Stated;
  stated.movingGrid.reset();
  if (isIdentity(fixedToStated) && isIdentity(movingToStated)) return stated;
  auto& links = stated.chain.links = composedChainOf(transform, log).links;
  links.insert(links.begin(), linkOf(fixedToStated.inverse(), transform.dimension));
  links.push_back(linkOf(movingToStated, transform.dimension));
  if (const std::optional<ResultGrid> fixed = transform.grid()) {
    Geometry grid = mappedGrid(fixed->placed, fixedToStated);
    if (!transform.usesDirections()) grid.direction = fixed->header.direction;
    writeGridKeys(stated.keys, "", grid);
  }
  // Other programs are to read a field's numbers as they are.
  stated.keys.erase("FixedImageUnits");
  return stated;
}

}  // namespace warpix
