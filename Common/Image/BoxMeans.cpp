#include "Common/Image/BoxMeans.h"

#include <algorithm>
#include <numeric>

#include "Common/Base/Parallel.h"
#include "Common/Image/PixelType.h"
#include "Common/Image/Space.h"

namespace warpix {

Image boxMeans(const Image& image, const Region& region, Index box) {
  Geometry grid = image.geometry().cropped(region);
  for (int axis = 0; axis < maxAxes; ++axis) box[axis] = std::clamp<int64_t>(box[axis], 1, region.size[axis]);
  const Vector origin = indexToWorld(grid)((toVector(box) - Vector::Ones()) / 2);
  for (int axis = 0; axis < grid.dimension; ++axis) {
    grid.size[axis] /= box[axis];
    grid.spacing[axis] *= static_cast<double>(box[axis]);
    grid.origin[axis] = origin[axis];
  }
  const Image means({grid});
  const Index& size = image.geometry().size;
  const float share = 1 / static_cast<float>(product(box));
  const int64_t grain = ceilDiv(1 << 16, product(box) * grid.size[0]);
  parallelFor(grid.size[1] * grid.size[2], grain, [&](int64_t begin, int64_t end) {
    using Row = Eigen::ArrayXf;
    Row sums(grid.size[0] * box[0]);
    for (int64_t row = begin; row < end; ++row) {
      sums.setZero();
      visitPixelType(image.pixelType(), [&]<class T>(T) {
        for (int64_t line = 0; line < box[1] * box[2]; ++line) {
          const int64_t y = region.start[1] + row % grid.size[1] * box[1] + line % box[1],
                        z = region.start[2] + row / grid.size[1] * box[2] + line / box[1];
          const T* from = image.values<T>().data() + region.start[0] + size[0] * (y + size[1] * z);
          float* to = sums.data();
          for (int64_t x = 0; x < sums.size(); ++x) to[x] += static_cast<float>(from[x]);
        }
      });
      float* mean = means.values<float>().data() + row * grid.size[0];
      for (int64_t x = 0; x < grid.size[0]; ++x)
        mean[x] = share * std::accumulate(sums.data() + x * box[0], sums.data() + (x + 1) * box[0], 0.0F);
    }
  });
  return means;
}

}  // namespace warpix
