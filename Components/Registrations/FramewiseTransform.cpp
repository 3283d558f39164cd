#include "Components/Registrations/FramewiseTransform.h"

#include "Common/Base/Error.h"
#include "Components/Inverses/NestedTransform.h"
#include "Components/Transforms/FrameChain.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/SeriesTransforms.h"

namespace warpix {
namespace {

Geometry seriesGridOf(const FittedTransform& series) {
  for (const Side side : {Side::Fixed, Side::Moving}) {
    if (const std::optional<Geometry> grid = series.headerOf(side)) return *grid;
  }
  throw Error("{} does not say which frames it has. Add its Size, Spacing and Origin.", series.keys.source());
}

PairGrids gridsOf(const FittedTransform& transform, const auto& change) {
  const auto changed = [&](Side side) {
    const std::optional<Geometry> own = transform.headerOf(side);
    return own ? std::optional(change(*own)) : own;
  };
  return {changed(Side::Fixed), changed(Side::Moving)};
}

}  // namespace

bool isFramewise(const FittedTransform& transform) {
  return hasSeriesTransform(transform.chain) && keepsFrames(transform.chain, transform.dimension);
}

FittedTransform frameOf(const FittedTransform& series, int64_t frame) {
  if (!isFramewise(series)) {
    throw Error("{} has no transform for each frame. Give that of a series, or choose no frame.",
                series.keys.source());
  }
  const Geometry grid = seriesGridOf(series);
  if (frame < 0 || frame >= frameCountOf(grid)) {
    throw Error("There is no frame {}: the series has {}, and the first is 0. Choose one of them.", frame,
                frameCountOf(grid));
  }
  TransformChain chain = chainAt(series.chain, series.dimension, timeOfFrame(grid, frame));
  for (TransformChain::Link& link : chain.links) {
    const DisplacementGrid* own = link.transform->grid();
    if (own != nullptr && own->border == DisplacementGrid::Border::Clamp)
      link.transform = std::make_shared<DeformationFieldTransform>("", imageOf(*own), own->order);
    // A file's logarithm is read as a matrix, and would then not fit its checksum.
    const std::optional<AffineMap> map = link.transform->affine();
    if (const int axes = series.dimension - 1;
        map && std::ssize(link.transform->parameters()) == axes * (axes + 1))
      link.transform = chainOf(*map, axes).links.front().transform;
  }
  ParameterMap keys = series.keys;
  if (ResultImage(keys).settings().interpolator.staysInFrame)
    keys.set("ResampleInterpolator", "FinalBSplineInterpolator");
  FittedTransform own = transformBetween(gridsOf(series, frameGridOf), series.dimension - 1, std::move(chain),
                                         series.usesDirections(), ResultImage(keys), series.coordinates);
  own.isInverse = series.isInverse;
  return own;
}

FittedTransform inEveryFrameOf(const FittedTransform& series, const FittedTransform& plain) {
  TransformChain chain = plain.chain;
  for (TransformChain::Link& link : chain.links) {
    if (const std::optional<AffineMap> map = link.transform->affine()) {
      link.transform =
          std::make_shared<AffineTransform>(series.dimension, map->linear, map->offset, Vector::Zero());
    } else {
      link.transform = std::make_shared<EveryFrameTransform>(link.transform);
    }
  }
  const auto withFrames = [model = seriesGridOf(series)](const Geometry& own) {
    return withFramesOf(own, model);
  };
  FittedTransform own = transformBetween(gridsOf(plain, withFrames), series.dimension, std::move(chain),
                                         plain.usesDirections(), ResultImage(plain.keys), plain.coordinates);
  own.isInverse = plain.isInverse;
  return own;
}

}  // namespace warpix
