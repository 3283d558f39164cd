#include "Common/Image/PixelSurvey.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "Common/Image/Regions.h"

namespace warpix {
namespace {

// The fractions of the multiples of an irrational number are spread evenly, and those of several apart.
Region blockOf(const Geometry& grid, int number) {
  constexpr PerAxis strides{0.41421, 0.73205, 0.61803, 0.64575, 0.31662};
  const Index most = grid.size[2] == 1 ? Index{512, 512, 1, 1, 1} : Index{256, 256, 4, 1, 1};
  Region block;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    block.size[axis] = std::min(most[axis], grid.size[axis]);
    const auto room = static_cast<double>(grid.size[axis] - block.size[axis] + 1);
    block.start[axis] = static_cast<int64_t>(std::fmod(0.5 + number * strides[axis], 1.0) * room);
  }
  return block;
}

template <class T>
void widen(ValueRange& range, std::span<const T> values) {
  T low = std::numeric_limits<T>::max(), high = std::numeric_limits<T>::lowest();
  for (const T value : values) {
    if constexpr (std::is_floating_point_v<T>) {
      if (!std::isfinite(value)) continue;
      range.hasFractions = range.hasFractions || value != std::floor(value);
    }
    low = std::min(low, value);
    high = std::max(high, value);
  }
  range.low = std::min(range.low, static_cast<double>(low));
  range.high = std::max(range.high, static_cast<double>(high));
}

}  // namespace

bool isSurveyedWhole(const Source& image) {
  constexpr size_t fewBytes = size_t{16} << 20;
  return image.isInMemory() || !image.readsParts() || image.info().byteCount() <= fewBytes;
}

void forEachSurveyedPart(const Source& image, const std::function<bool(const Image&)>& visit) {
  constexpr int blocks = 32;
  const Geometry& grid = image.info().geometry;
  const bool isWhole = isSurveyedWhole(image);
  for (int number = 0; number < (isWhole ? 1 : blocks); ++number) {
    if (!visit(image.read(isWhole ? grid.whole() : blockOf(grid, number)))) return;
  }
}

bool ValueRange::fits(PixelType type) const {
  return visitPixelType(type, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    if (low < static_cast<double>(Limits::lowest()) || high > static_cast<double>(Limits::max()))
      return false;
    if (Limits::is_integer) return !hasFractions;
    return hasFractions || std::max(-low, high) <= std::ldexp(1.0, Limits::digits);
  });
}

ValueRange valueRangeOf(const Source& image) {
  ValueRange range{HUGE_VAL, -HUGE_VAL};
  forEachSurveyedPart(image, [&](const Image& part) {
    visitPixelType(part.pixelType(), [&]<class T>(T) { widen<T>(range, part.values<T>()); });
    return true;
  });
  return range.low <= range.high ? range : ValueRange{};
}

std::vector<LatticeValues> latticeValuesOf(const Source& image, int axes) {
  const Index& size = image.info().geometry.size;
  const int channels = image.info().channels;
  axes = std::min(axes, 3);
  const int64_t last = axes == 3 && size[2] > 1 ? 23 : 95;
  Region lattice;
  for (int axis = 0; axis < axes; ++axis) lattice.size[axis] = size[axis] > 1 ? last + 1 : 1;

  std::vector<LatticeValues> values(channels);
  Image row;
  for (int64_t number = 0; number < lattice.voxelCount(); ++number) {
    const Index point = voxelOf(lattice, number);
    Index voxel{};
    int faces = 0;
    for (int axis = 0; axis < axes; ++axis) {
      voxel[axis] = (point[axis] * (size[axis] - 1) + last / 2) / last;
      faces += size[axis] > 1 && point[axis] % last == 0 ? 1 : 0;
    }
    if (point[0] == 0) row = image.read({voxel, {size[0], 1, 1, 1, 1}});
    for (int channel = 0; channel < channels; ++channel) {
      const double value = visitPixelType(row.pixelType(), [&]<class T>(T) {
        return static_cast<double>(row.values<T>()[voxel[0] * channels + channel]);
      });
      if (!std::isfinite(value)) continue;
      values[channel].all.push_back(value);
      values[channel].border.insert(values[channel].border.end(), faces, value);
    }
  }
  for (LatticeValues& own : values) {
    std::ranges::sort(own.all);
    std::ranges::sort(own.border);
  }
  return values;
}

}  // namespace warpix
