#include "Components/Resamplers/Overlap.h"

#include "Common/Image/Bounds.h"
#include "Common/Image/Regions.h"
#include "Components/Inverses/BoxGrid.h"

namespace warpix {

bool missesSource(const Warp& warp) {
  const int dimension = warp.grid.dimension;
  const Geometry source = leadingAxesOf(warp.source->info().geometry, dimension);
  // An inverse misses the source if the chain takes the source past the grid.
  const bool inverts = warp.settings.inverts;
  const Geometry &from = inverts ? source : warp.grid, &to = inverts ? warp.grid : source;
  const AffineMap toWorld = indexToWorld(from), toIndex = worldToIndex(to);
  const Vector last = toVector(to.size) - Vector::Ones();
  const auto reaches = [&](const Bounds& box) {
    return (box.high.array() >= -0.5 && box.low.array() <= last.array() + 0.5).head(dimension).all();
  };
  const Vector centre = toIndex(warp.chain.map(centreOf(from)));
  if (reaches({centre, centre})) return false;

  const int cells = dimension > 3 ? 4 : 12;
  const Vector margin = Vector::Constant(inverts ? 0.5 : 0);
  const Vector step = (toVector(from.size) - Vector::Ones() + 2 * margin) / cells;
  bool misses = true;
  forEachIndex({}, onAxes(dimension, cells - 1), [&](const Index& cell) {
    if (!misses) return;
    Bounds box;
    forEachIndex({}, onAxes(dimension, 1), [&](const Index& corner) {
      Vector index = (toVector(cell) + toVector(corner)).cwiseProduct(step) - margin;
      index.tail(spaceAxes - dimension).setZero();
      box.include(toIndex(warp.chain.map(toWorld(index))));
    });
    misses = !reaches(box);
  });
  return misses;
}

}  // namespace warpix
