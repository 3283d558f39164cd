#include "Common/Image/PixelSurvey.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "Common/Base/Parallel.h"
#include "Common/Image/PixelConversion.h"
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
void widen(SurveyedRange& range, std::span<const T> values) {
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

// Points on the first axes of an image, up to its borders. In a huge one they lie in patches, since a file
// may have to decode a whole tile for one of them.
struct Lattice {
  Lattice(const Index& imageSize, int axes) : size(imageSize) {
    const bool isVolume = axes == 3 && size[2] > 1;
    const bool isHuge = size[0] * size[1] * (isVolume ? size[2] : 1) > int64_t{1} << 28;
    for (int axis = 0; axis < axes; ++axis) {
      if (size[axis] == 1) continue;
      points.size[axis] = isVolume ? 24 : 96;
      if (isHuge) patch[axis] = std::min<int64_t>(isVolume ? 4 : 8, size[axis] / 2);
    }
    for (int axis = 0; axis < axes; ++axis)
      pointsPerRead[axis] = axis == 0 && !isHuge ? points.size[0] : patch[axis];
  }

  Index voxelAt(const Index& point) const {
    Index voxel{};
    for (int axis = 0; axis < maxAxes; ++axis) {
      const int64_t last = points.size[axis] / patch[axis] - 1;
      if (last == 0) continue;
      voxel[axis] = (point[axis] / patch[axis] * (size[axis] - patch[axis]) + last / 2) / last +
                    point[axis] % patch[axis];
    }
    return voxel;
  }

  int facesAt(const Index& point) const {
    int faces = 0;
    for (int axis = 0; axis < maxAxes; ++axis)
      faces += points.size[axis] > 1 && point[axis] % (points.size[axis] - 1) == 0 ? 1 : 0;
    return faces;
  }

  Index size;
  Region points;
  Index patch{1, 1, 1, 1, 1}, pointsPerRead = patch;
};

// Each point's channels, in the order of the points.
std::vector<double> valuesAt(const Lattice& lattice, const Source& image) {
  const int channels = image.info().channels;
  const auto numberOf = [](const Index& at, const Index& size) {
    return at[0] + size[0] * (at[1] + size[1] * at[2]);
  };
  std::vector<double> values(lattice.points.voxelCount() * channels);
  Region reads;
  std::ranges::transform(lattice.points.size, lattice.pointsPerRead, reads.size.begin(), std::divides());
  parallelFor(reads.voxelCount(), 4, [&](int64_t begin, int64_t end) {
    for (int64_t read = begin; read < end; ++read) {
      Region points{voxelOf(reads, read), lattice.pointsPerRead};
      std::ranges::transform(points.start, points.size, points.start.begin(), std::multiplies());
      Region box{lattice.voxelAt(points.start), lattice.voxelAt(voxelOf(points, points.voxelCount() - 1))};
      for (int axis = 0; axis < maxAxes; ++axis) box.size[axis] += 1 - box.start[axis];
      const Image part = convertPixels(image.read(box), PixelType::Float64);
      for (int64_t number = 0; number < points.voxelCount(); ++number) {
        const Index point = voxelOf(points, number);
        const int64_t at = numberOf(lattice.voxelAt(point), box.size) - numberOf(box.start, box.size);
        std::copy_n(&part.values<double>()[at * channels], channels,
                    &values[numberOf(point, lattice.points.size) * channels]);
      }
    }
  });
  return values;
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

bool SurveyedRange::fits(PixelType type) const {
  return visitPixelType(type, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    if (low < static_cast<double>(Limits::lowest()) || high > static_cast<double>(Limits::max()))
      return false;
    if (Limits::is_integer) return !hasFractions;
    return hasFractions || std::max(-low, high) <= std::ldexp(1.0, Limits::digits);
  });
}

SurveyedRange valueRangeOf(const Source& image) {
  SurveyedRange range{HUGE_VAL, -HUGE_VAL};
  forEachSurveyedPart(image, [&](const Image& part) {
    visitPixelType(part.pixelType(), [&]<class T>(T) { widen<T>(range, part.values<T>()); });
    return true;
  });
  return range.low <= range.high ? range : SurveyedRange{};
}

std::vector<LatticeValues> latticeValuesOf(const Source& image, int axes) {
  const Lattice lattice(image.info().geometry.size, std::min(axes, 3));
  const std::vector<double> found = valuesAt(lattice, image);
  std::vector<LatticeValues> values(image.info().channels);
  for (int64_t at = 0; at < std::ssize(found); ++at) {
    if (!std::isfinite(found[at])) continue;
    auto& [all, border] = values[at % std::ssize(values)];
    all.push_back(found[at]);
    border.insert(border.end(), lattice.facesAt(voxelOf(lattice.points, at / std::ssize(values))), found[at]);
  }
  for (LatticeValues& own : values) {
    std::ranges::sort(own.all);
    std::ranges::sort(own.border);
  }
  return values;
}

}  // namespace warpix
