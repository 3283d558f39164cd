#include "Components/Transforms/FrameChain.h"

#include <algorithm>
#include <cmath>

#include "Common/Image/Coordinates.h"
#include "Common/Image/Directions.h"
#include "Common/Image/Regions.h"
#include "Components/Transforms/FieldInParts.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/LinearTransforms.h"
#include "Components/Transforms/SeriesTransforms.h"

namespace warpix {
namespace {

constexpr double negligible = 1e-6;

const SeriesTransform* asSeries(const TransformChain::Link& link) {
  return dynamic_cast<const SeriesTransform*>(link.transform.get());
}

double placeOfTime(const Geometry& series, double time) {
  const int timeAxis = series.dimension - 1;
  return (time - series.origin[timeAxis]) / series.spacing[timeAxis];
}

bool keepsFramesWhole(const TransformChain::Link& link, int timeAxis) {
  if (asSeries(link) != nullptr) return true;
  if (const std::optional<AffineMap> affine = link.transform->affine())
    return affine->linear.row(timeAxis).head(timeAxis).norm() < 1e-12;
  if (const FieldInParts* field = inParts(*link.transform)) {
    const Geometry& nodes = field->geometry();
    if (!hasTimeAxis(nodes)) return false;
    const Bounds range = field->range();
    return std::max(-range.low[timeAxis], range.high[timeAxis]) <= negligible * nodes.spacing[timeAxis];
  }
  const DisplacementGrid* grid = link.transform->grid();
  if (grid == nullptr || !hasTimeAxis(grid->geometry)) return false;
  for (size_t at = timeAxis; at < grid->values.size(); at += timeAxis + 1) {
    if (std::abs(grid->values[at]) > negligible * grid->geometry.spacing[timeAxis]) return false;
  }
  return true;
}

bool keepsTime(const TransformChain::Link& link, int timeAxis) {
  const std::optional<AffineMap> affine = link.transform->affine();
  return !affine || (std::abs(affine->linear(timeAxis, timeAxis) - 1) < 1e-12 &&
                     std::abs(affine->offset[timeAxis]) < 1e-9);
}

std::shared_ptr<const TransformBase> frameOf(const TransformChain::Link& link, int timeAxis, double time) {
  if (const SeriesTransform* series = asSeries(link)) return series->frameAt(time);
  if (const std::optional<AffineMap> affine = link.transform->affine()) {
    Vector offset = (*affine)(Vector::Unit(timeAxis) * time);
    offset[timeAxis] = 0;
    Matrix linear = affine->linear;
    linear.col(timeAxis) = Vector::Unit(timeAxis);
    return std::make_shared<AffineTransform>(timeAxis, linear, offset, Vector::Zero());
  }
  if (const FieldInParts* field = inParts(*link.transform)) {
    Region near = field->geometry().whole();
    const auto last = static_cast<double>(near.size[timeAxis] - 1);
    const double first = std::clamp(placeOfTime(field->geometry(), time) - 1, 0.0, last);
    near.start[timeAxis] = static_cast<int64_t>(first);
    near.size[timeAxis] = std::min<int64_t>(4, near.size[timeAxis] - near.start[timeAxis]);
    return frameOf({field->part(near)}, timeAxis, time);
  }
  const DisplacementGrid& grid = *link.transform->grid();
  Layers layers = Layers::of(grid.geometry, grid.order, false);
  if (grid.border == DisplacementGrid::Border::Clamp) layers.kind = Layers::Kind::Field;
  return std::make_shared<BSplineTransform>("BSplineTransform", sliceOf(grid, layers, time));
}

}  // namespace

bool hasTimeAxis(const Geometry& grid) {
  const int timeAxis = grid.dimension - 1;
  const Matrix direction = directionOf(grid);
  return (direction.col(timeAxis) - Vector::Unit(timeAxis)).norm() < negligible &&
         (direction.row(timeAxis).transpose() - Vector::Unit(timeAxis)).norm() < negligible;
}

Geometry frameGridOf(const Geometry& series) { return leadingAxesOf(series, series.dimension - 1); }

Region regionOfFrame(const Geometry& series, int64_t frame) {
  Region region = series.whole();
  region.start[series.dimension - 1] = frame;
  region.size[series.dimension - 1] = 1;
  return region;
}

double timeOfFrame(const Geometry& series, int64_t frame) {
  const int timeAxis = series.dimension - 1;
  return series.origin[timeAxis] + series.spacing[timeAxis] * static_cast<double>(frame);
}

std::optional<int64_t> frameAtTime(const Geometry& series, double time) {
  const double frame = std::floor(placeOfTime(series, time) + 0.5);
  if (!(frame >= 0 && frame < static_cast<double>(frameCountOf(series)))) return std::nullopt;
  return static_cast<int64_t>(frame);
}

bool sharesTimes(const Geometry& series, const Geometry& other) {
  // Headers round their spacings to float, or to a few decimals.
  constexpr double tolerance = 1e-3;
  for (int64_t frame = 0; frame < frameCountOf(series); ++frame) {
    const double time = timeOfFrame(series, frame), place = placeOfTime(other, time);
    if (frameAtTime(other, time) && std::abs(place - std::round(place)) > tolerance) return false;
  }
  return true;
}

bool hasSeriesTransform(const TransformChain& chain) {
  return std::ranges::any_of(chain.links, [](const auto& link) { return asSeries(link) != nullptr; });
}

bool keepsFrames(const TransformChain& chain, int dimension) {
  return keepsFramesWhole(chain, dimension) &&
         std::ranges::all_of(chain.links, [&](const auto& link) { return keepsTime(link, dimension - 1); });
}

bool keepsFramesWhole(const TransformChain& chain, int dimension) {
  return std::ranges::all_of(chain.links,
                             [&](const auto& link) { return keepsFramesWhole(link, dimension - 1); });
}

double timeAfter(const TransformChain& chain, int dimension, double time) {
  return chain.map(Vector::Unit(dimension - 1) * time)[dimension - 1];
}

TransformChain chainAt(const TransformChain& chain, int dimension, double time) {
  TransformChain own = chain;
  for (size_t i = 0; i < own.links.size(); ++i) {
    const bool composes = own.links[i].combination == Combination::Compose;
    own.links[i].transform =
        frameOf(chain.links[i], dimension - 1, composes ? timeAfter(chain.first(i), dimension, time) : time);
  }
  return own;
}

TransformChain ontoStack(const TransformChain& chain, const FrameStack& stack, const Geometry& times,
                         bool usesDirections) {
  const Geometry& series = stack.whole.info().geometry;
  const int last = series.dimension - 1;
  const Geometry first = asPlaced(frameGridOf(series), usesDirections);
  StackTransform::Frames maps;
  bool movesAny = false;
  for (const Source& frame : stack.frames) {
    const AffineMap map = mapBetween(asPlaced(frame.info().geometry, usesDirections), first);
    movesAny =
        movesAny || !map.linear.isIdentity(1e-12) || !map.offset.isZero(1e-9 * finestSpacingOf(series));
    maps.push_back(std::make_shared<AffineTransform>(last, map.linear, map.offset, Vector::Zero()));
  }
  if (!movesAny) return chain;
  return chain.then(std::make_shared<StackTransform>("", series.dimension, std::move(maps),
                                                     times.origin[last], times.spacing[last]),
                    Combination::Compose);
}

}  // namespace warpix
