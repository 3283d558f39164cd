#include "Common/IO/Levels.h"

#include <algorithm>
#include <cmath>

#include "Common/Base/Parallel.h"
#include "Common/Image/BoxMeans.h"
#include "Common/Image/PixelType.h"

namespace warpix {
namespace {

ImageInfo halvedInfo(ImageInfo info, const Index& box) {
  for (int axis = 0; axis < maxAxes; ++axis)
    info.geometry.size[axis] = roundUp(info.geometry.size[axis], box[axis]);
  info.geometry = gridOfBoxes(info.geometry, box);
  return info;
}

// The rows that cross a row of boxes. The image's last row and column stand in for those beyond.
template <class T>
struct RowOfBoxes {
  std::array<const T*, 4> rows{};
  int count = 0;
  int64_t width, channels;

  void forEachValue(const auto& visit) const {
    for (int64_t channel = 0; channel < channels; ++channel) {
      for (int64_t x = 0; x < width; x += 2)
        visit(x / 2 * channels + channel, x * channels + channel,
              std::min(x + 1, width - 1) * channels + channel);
    }
  }

  template <int Rows>
  void writeMeans(T* to) const {
    constexpr bool isShort = std::is_integral_v<T> && sizeof(T) <= 2;
    using Wide = std::conditional_t<std::is_integral_v<T> && sizeof(T) == 8, long double, double>;
    forEachValue([to, from = rows](int64_t at, int64_t left, int64_t right) {
      std::conditional_t<isShort, int, Wide> sum = 0;
      for (int row = 0; row < Rows; ++row) sum = sum + from[row][left] + from[row][right];
      if constexpr (isShort)
        to[at] = static_cast<T>((sum + Rows) >> (Rows == 2 ? 2 : 3));
      else if constexpr (std::is_integral_v<T>)
        to[at] = static_cast<T>(std::floor((sum + Rows) / (2 * Rows)));
      else
        to[at] = static_cast<T>(sum / (2 * Rows));
    });
  }

  void writeCommonest(T* to) const {
    forEachValue([&](int64_t at, int64_t left, int64_t right) {
      std::array<T, 8> all{};
      for (int row = 0; row < count; ++row) {
        all[2 * row] = rows[row][left];
        all[2 * row + 1] = rows[row][right];
      }
      const auto end = all.begin() + 2 * count;
      int64_t most = -1;
      for (auto value = all.begin(); end - value > most; ++value) {
        if (const int64_t own = std::count(value, end, *value); own > most) {
          most = own;
          to[at] = *value;
        }
      }
    });
  }
};

}  // namespace

std::vector<PyramidLevel> pyramidLevelsOf(const ImageInfo& info, bool halvesSlices) {
  const int64_t longestOfLast = halvesSlices ? 256 : 512;
  std::vector<PyramidLevel> levels{{info}};
  for (;;) {
    const Geometry& grid = levels.back().info.geometry;
    if (std::max(grid.size[0], grid.size[1]) <= longestOfLast) return levels;
    const bool hasThinSlices = halvesSlices && grid.size[2] > 1 &&
                               grid.spacing[2] < 1.5 * std::max(grid.spacing[0], grid.spacing[1]);
    const Index box{2, 2, hasThinSlices ? 2 : 1, 1, 1};
    levels.push_back({halvedInfo(levels.back().info, box), box});
  }
}

Image halved(const Image& image, const Index& box, bool keepsLabels) {
  Image half(halvedInfo(image.info(), box));
  const Index &from = image.geometry().size, &to = half.geometry().size;
  const int64_t channels = image.info().channels;
  visitPixelType(image.pixelType(), [&]<class T>(T) {
    for (int64_t row = 0; row < product(to) / to[0]; ++row) {
      const int64_t y = row % to[1], z = row / to[1] % to[2], frame = row / to[1] / to[2];
      RowOfBoxes<T> boxes{.width = from[0], .channels = channels};
      for (; boxes.count < 2 * box[2]; ++boxes.count) {
        const int64_t slice = frame * from[2] + std::min(z * box[2] + boxes.count / 2, from[2] - 1);
        const int64_t line = slice * from[1] + std::min(2 * y + boxes.count % 2, from[1] - 1);
        boxes.rows[boxes.count] = &image.values<T>()[line * from[0] * channels];
      }
      T* target = &half.values<T>()[row * to[0] * channels];
      if (keepsLabels)
        boxes.writeCommonest(target);
      else if (boxes.count == 2)
        boxes.template writeMeans<2>(target);
      else
        boxes.template writeMeans<4>(target);
    }
  });
  return half;
}

}  // namespace warpix
