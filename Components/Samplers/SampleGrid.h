#pragma once

#include "warpix/Geometry.h"

namespace warpix {

// Every step-th voxel of an image, numbered with the first axis fastest.
struct SampleGrid {
  Index first{};
  Index step{1, 1, 1, 1, 1};
  Index count{1, 1, 1, 1, 1};

  int64_t pointCount() const { return product(count); }
  Index indexOf(int64_t point) const;
};

// Centred in the region. A step below 1 counts as 1, so unused axes may be left at 0.
SampleGrid regularGrid(const Region& region, const Index& step);

// One step on all axes, for roughly the wanted number of points.
SampleGrid countedGrid(const Region& region, int dimension, int64_t wantedPoints);

}  // namespace warpix
