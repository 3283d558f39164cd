#include "Common/Image/WorldRounding.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace warpix {
namespace {

// An image axis that runs along a world axis.
struct Ruler {
  double origin, step;

  double worldAt(double index) const { return origin + step * index; }
  double indexAt(double world) const { return 1 / step * (world - origin); }
};

std::optional<Ruler> rulerOf(const Geometry& grid, int axis) {
  for (int row = 0; row < grid.dimension; ++row) {
    const double sign = grid.direction[row][axis];
    if (std::abs(sign) == 1) return Ruler{grid.origin[row], sign * grid.spacing[axis]};
  }
  return std::nullopt;
}

double lastIndex(const Geometry& grid, int axis) { return static_cast<double>(grid.size[axis] - 1); }

}  // namespace

Region regionWithin(const Geometry& level, const Geometry& image) {
  Region region = level.whole();
  for (int axis = 0; axis < level.dimension; ++axis) {
    const auto own = rulerOf(level, axis), whole = rulerOf(image, axis);
    if (!own || !whole) continue;
    const double last = std::floor(own->indexAt(whole->worldAt(lastIndex(image, axis))));
    region.size[axis] = static_cast<int64_t>(std::clamp(last, 0.0, lastIndex(level, axis))) + 1;
  }
  return region;
}

PerAxis alignCentres(Geometry& coarse, const Geometry& fine) {
  const auto centreOf = [](const Geometry& grid, int row) {
    double sum = 0;
    for (int axis = 0; axis < grid.dimension; ++axis) {
      sum += grid.direction[row][axis] * grid.spacing[axis] * (lastIndex(grid, axis) / 2);
    }
    return sum + grid.origin[row];
  };
  for (int row = 0; row < fine.dimension; ++row)
    coarse.origin[row] += centreOf(fine, row) - centreOf(coarse, row);

  PerAxis first{};
  for (int axis = 0; axis < fine.dimension; ++axis) {
    const auto own = rulerOf(coarse, axis), whole = rulerOf(fine, axis);
    const double factor = std::round(coarse.spacing[axis] / fine.spacing[axis]);
    first[axis] = own && whole ? whole->indexAt(own->origin)
                               : (lastIndex(fine, axis) - factor * lastIndex(coarse, axis)) / 2;
  }
  return first;
}

}  // namespace warpix
