#include "Components/Filters/Dilation.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

constexpr int64_t linesAtOnce = 64;

// `lines` holds `width` interleaved lines. Each element becomes the largest of `window` from itself on.
// Every pass doubles the reach, so the cost grows with the window's logarithm.
void takeRunningMaximum(std::vector<float>& lines, int64_t width, int64_t window) {
  for (int64_t reach = 1; reach < window; reach *= 2) {
    const int64_t ahead = std::min(reach, window - reach) * width;
    for (int64_t i = 0; i + ahead < std::ssize(lines); ++i) lines[i] = std::max(lines[i], lines[i + ahead]);
  }
}

void dilateAlong(std::span<float> values, int64_t stride, int64_t length, int64_t radius) {
  const int64_t bundlesPerSlab = ceilDiv(stride, linesAtOnce), slabs = std::ssize(values) / (stride * length);
  parallelFor(slabs * bundlesPerSlab, 16, [&](int64_t begin, int64_t end) {
    std::vector<float> lines;
    for (int64_t bundle = begin; bundle < end; ++bundle) {
      const int64_t firstLine = bundle % bundlesPerSlab * linesAtOnce;
      const int64_t width = std::min(linesAtOnce, stride - firstLine);
      float* first = &values[bundle / bundlesPerSlab * stride * length + firstLine];
      lines.assign((length + 2 * radius) * width, -INFINITY);
      for (int64_t i = 0; i < length; ++i)
        std::copy_n(first + i * stride, width, &lines[(radius + i) * width]);
      takeRunningMaximum(lines, width, 2 * radius + 1);
      for (int64_t i = 0; i < length; ++i) std::copy_n(&lines[i * width], width, first + i * stride);
    }
  });
}

}  // namespace

Image dilated(const Image& image, const Index& radii) {
  Image result(image.info());
  std::ranges::copy(image.bytes(), result.bytes().begin());
  const Geometry& grid = image.geometry();
  int64_t stride = 1;
  for (int axis = 0; axis < grid.dimension; stride *= grid.size[axis++]) {
    const int64_t radius = std::min(radii[axis], grid.size[axis] - 1);
    if (radius > 0) dilateAlong(result.values<float>(), stride, grid.size[axis], radius);
  }
  return result;
}

}  // namespace warpix
