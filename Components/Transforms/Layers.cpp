#include "Components/Transforms/Layers.h"

#include <algorithm>
#include <cmath>

#include "Common/Image/Regions.h"
#include "Components/Transforms/SplineTaps.h"
#include "Components/Transforms/TransformBase.h"

namespace warpix {

Layers Layers::of(const Geometry& grid, int order, bool isCyclic) {
  const int timeAxis = grid.dimension - 1;
  return {isCyclic ? Kind::Cyclic : Kind::Spline, order, grid.size[timeAxis], grid.origin[timeAxis],
          grid.spacing[timeAxis]};
}

std::vector<Layers::Tap> Layers::tapsAt(double time) const {
  const double index = (time - origin) / spacing, last = static_cast<double>(count - 1);
  if (kind == Kind::Stack)  // as in elastix, a time midway goes to the even layer
    return {{static_cast<int64_t>(std::fmin(std::fmax(std::rint(index), 0.0), last)), 1}};
  const double margin = kind == Kind::Field ? -0.5 : 0.5 * (order - 1);
  if (kind != Kind::Cyclic && !(index >= margin && index < last - margin)) return {};

  const SplineTaps spline = splineTaps(order, index);
  std::vector<Tap> taps;
  for (int tap = 0; tap <= order; ++tap) {
    const int64_t layer = spline.first + tap;
    if (spline.weights[tap] < 1e-12) continue;  // a frame that lies on a node, but for rounding
    taps.push_back(
        {kind == Kind::Cyclic ? (layer % count + count) % count : std::clamp<int64_t>(layer, 0, count - 1),
         spline.weights[tap]});
  }
  return taps;
}

DisplacementGrid sliceOf(const DisplacementGrid& grid, const Layers& layers, double time) {
  const int dimension = grid.geometry.dimension - 1;
  DisplacementGrid slice{leadingAxesOf(grid.geometry, dimension), grid.order, grid.border};
  const int64_t nodes = slice.geometry.voxelCount();
  slice.values.resize(nodes * dimension);
  for (const auto& [layer, weight] : layers.tapsAt(time)) {
    const double* values = &grid.values[layer * nodes * (dimension + 1)];
    for (int64_t node = 0; node < nodes; ++node) {
      for (int axis = 0; axis < dimension; ++axis)
        slice.values[node * dimension + axis] += weight * values[node * (dimension + 1) + axis];
    }
  }
  return slice;
}

}  // namespace warpix
