#include "Components/Inverses/BoxGrid.h"

#include <cmath>

namespace warpix {

BoxGrid::BoxGrid(std::span<const Bounds> boxes, int dimension) : geometry_{.dimension = dimension} {
  Bounds all;
  Vector meanSize = Vector::Zero();
  for (const Bounds& box : boxes) {
    all.include(box.low);
    all.include(box.high);
    meanSize += (box.high - box.low) / static_cast<double>(boxes.size());
  }
  constexpr double mostCells = 1 << 20;
  const double longest = std::floor(std::pow(mostCells, 1.0 / dimension));
  for (int axis = 0; axis < dimension; ++axis) {
    const double extent = all.high[axis] - all.low[axis];
    const double count = std::min(longest, std::ceil(2 * extent / meanSize[axis]));
    geometry_.size[axis] = static_cast<int64_t>(count);
    geometry_.spacing[axis] = extent / count;
    geometry_.origin[axis] = all.low[axis] + geometry_.spacing[axis] / 2;
  }
}

Index BoxGrid::nearestIndex(const Vector& point) const {
  Index index{};
  for (int axis = 0; axis < geometry_.dimension; ++axis) {
    const double shifted = (point[axis] - geometry_.origin[axis]) / geometry_.spacing[axis] + 0.5;
    index[axis] =
        static_cast<int64_t>(std::clamp(shifted, 0.0, static_cast<double>(geometry_.size[axis] - 1)));
  }
  return index;
}

}  // namespace warpix
