#include "Components/Samplers/SampleGrid.h"

#include <algorithm>
#include <cmath>

namespace warpix {

Index SampleGrid::indexOf(int64_t point) const {
  Index index = first;
  for (int axis = 0; axis < maxAxes && point > 0; ++axis) {
    index[axis] += point % count[axis] * step[axis];
    point /= count[axis];
  }
  return index;
}

SampleGrid regularGrid(const Region& region, const Index& step) {
  SampleGrid grid;
  for (int axis = 0; axis < maxAxes; ++axis) {
    const int64_t span = region.size[axis] - 1;
    grid.step[axis] = std::max<int64_t>(step[axis], 1);
    grid.count[axis] = 1 + span / grid.step[axis];
    grid.first[axis] = region.start[axis] + span % grid.step[axis] / 2;
  }
  return grid;
}

SampleGrid countedGrid(const Region& region, int dimension, int64_t wantedPoints) {
  const double voxelsPerPoint =
      static_cast<double>(region.voxelCount()) / static_cast<double>(std::max<int64_t>(wantedPoints, 1));
  Index step{};
  std::fill_n(step.begin(), dimension, std::llround(std::pow(voxelsPerPoint, 1.0 / dimension)));
  return regularGrid(region, step);
}

}  // namespace warpix
