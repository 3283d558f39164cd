#include "Components/Registrations/StatedTransform.h"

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
  const Geometry fitted = transform.asFitted(image, side);
  const bool isRestacked = transform.coordinates == Coordinates::Itk52 && !tagsOf(image).itk52Slices.empty();
  if (isRestacked && fitted == tagsOf(image).itk52) return std::nullopt;
  return mapBetween(transform.gridLike(fitted, "The image").placed,
                    transform.gridLike(image, "The image").placed);
}

AffineMap recordedToStated(const FittedTransform& transform, Side side) {
  const std::optional<ResultGrid> fixed = transform.grid();
  if (!fixed || transform.coordinates != Coordinates::Itk) return {};
  const Geometry& grid = side == Side::Fixed ? fixed->header : transform.movingGrid.value_or(fixed->header);
  return mapBetween(transform.placed(grid), transform.placed(statedFormOf(grid)));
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
