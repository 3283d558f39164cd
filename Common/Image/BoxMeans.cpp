#include "Common/Image/BoxMeans.h"

#include <algorithm>

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Common/Image/PixelType.h"
#include "Common/Image/Space.h"

namespace warpix {
namespace {

// Of the lines of an image of this size that cross a row of boxes.
template <class T>
void sumLines(const T* first, const Index& box, const Index& size, Eigen::ArrayXf& sums) {
  constexpr int64_t run = 16;  // of a fixed length, which the compiler vectorises
  sums.setZero();
  float* __restrict to = sums.data();
  for (int64_t z = 0; z < box[2]; ++z) {
    for (int64_t y = 0; y < box[1]; ++y) {
      const T* __restrict from = first + size[0] * (y + size[1] * z);
      int64_t x = 0;
      for (; x + run <= sums.size(); x += run) {
        std::array<float, run> values;
        for (int64_t i = 0; i < run; ++i) values[i] = to[x + i] + static_cast<float>(from[x + i]);
        std::ranges::copy(values, to + x);
      }
      for (; x < sums.size(); ++x) to[x] += static_cast<float>(from[x]);
    }
  }
}

}  // namespace

Geometry gridOfBoxes(Geometry grid, const Index& box) {
  const Vector origin = indexToWorld(grid)((toVector(box) - Vector::Ones()) / 2);
  for (int axis = 0; axis < grid.dimension; ++axis) {
    grid.size[axis] /= box[axis];
    grid.spacing[axis] *= static_cast<double>(box[axis]);
    grid.origin[axis] = origin[axis];
  }
  return grid;
}

Image boxMeans(const Image& image, const Region& region, Index box) {
  for (int axis = 0; axis < maxAxes; ++axis) box[axis] = std::clamp<int64_t>(box[axis], 1, region.size[axis]);
  const Geometry grid = gridOfBoxes(image.geometry().cropped(region), box);
  const Image means({grid});
  const Index& size = image.geometry().size;
  const float share = 1 / static_cast<float>(product(box));
  const int64_t grain = ceilDiv(1 << 16, product(box) * grid.size[0]);
  parallelFor(grid.size[1] * grid.size[2], grain, [&](int64_t begin, int64_t end) {
    Eigen::ArrayXf sums(grid.size[0] * box[0]);
    for (int64_t row = begin; row < end; ++row) {
      visitPixelType(image.pixelType(), [&]<class T>(T) {
        const T* first = image.values<T>().data() + region.start[0] +
                         size[0] * (region.start[1] + row % grid.size[1] * box[1] +
                                    size[1] * (region.start[2] + row / grid.size[1] * box[2]));
        withFastInstructions([&] { sumLines(first, box, size, sums); });
      });
      Eigen::Map<Eigen::ArrayXf> mean(means.values<float>().data() + row * grid.size[0], grid.size[0]);
      mean.setZero();
      for (int64_t x = 0; x < box[0]; ++x) mean += sums(Eigen::seqN(x, grid.size[0], box[0])) * share;
    }
  });
  return means;
}

}  // namespace warpix
