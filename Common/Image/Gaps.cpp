#include "Common/Image/Gaps.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <mutex>
#include <utility>
#include <vector>

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Common/Image/PixelConversion.h"

namespace warpix {
namespace {

constexpr int64_t grain = 1 << 17;

// The compiler vectorises a loop only if it knows its length.
template <class T>
Extremes extremesOfRun(const T* values, int64_t count) {
  using Limits = std::numeric_limits<T>;
  constexpr int64_t width = 32;
  std::array<T, width> low, high, nans{};
  low.fill(Limits::max());
  high.fill(Limits::lowest());
  const auto include = [&](int64_t lane, T value) {
    low[lane] = value < low[lane] ? value : low[lane];
    high[lane] = value > high[lane] ? value : high[lane];
    if constexpr (Limits::has_quiet_NaN) nans[lane] += value * 0;
  };
  int64_t at = 0;
  for (; at + width <= count; at += width) {
    for (int64_t lane = 0; lane < width; ++lane) include(lane, values[at + lane]);
  }
  for (; at < count; ++at) include(0, values[at]);
  const auto least = static_cast<float>(std::ranges::min(low)),
             most = static_cast<float>(std::ranges::max(high));
  return {least, most, std::ranges::count(nans, T{}) < width || std::isinf(least) || std::isinf(most)};
}

// Each gap sums its nearest value in every direction, with a weight that falls steeply with the distance.
class GapSums {
 public:
  explicit GapSums(std::span<float> values) : values_(values), weights_(values.size()) {
    forEachVoxel([&](int64_t at) {
      weights_[at] = std::isfinite(values_[at]) ? known : 0;
      if (weights_[at] != known) values_[at] = 0;
    });
  }

  // Neighbouring lines go together, for the cache.
  void addAlong(int64_t length, int64_t stride) {
    const int64_t strips = ceilDiv(stride, stripWidth), slabs = std::ssize(values_) / (length * stride);
    parallelFor(slabs * strips, ceilDiv(grain, length * std::min(stride, stripWidth)),
                [&](int64_t begin, int64_t end) {
                  for (int64_t task = begin; task < end; ++task) {
                    const int64_t column = task % strips * stripWidth,
                                  first = task / strips * length * stride + column;
                    const int64_t width = std::min(stripWidth, stride - column);
                    sweep(first, stride, length, width);
                    sweep(first + (length - 1) * stride, -stride, length, width);
                  }
                });
  }

  // The gaps that have found values become known. Returns whether that is all of them.
  bool settle() {
    forEachVoxel([&](int64_t at) {
      if (weights_[at] > 0) values_[at] /= std::exchange(weights_[at], known);
    });
    return std::ranges::find(weights_, 0) == weights_.end();
  }

 private:
  static constexpr float known = -1;
  static constexpr int64_t stripWidth = 64;

  void forEachVoxel(auto visit) {
    parallelFor(std::ssize(values_), grain, [&](int64_t begin, int64_t end) {
      for (int64_t at = begin; at < end; ++at) visit(at);
    });
  }

  void sweep(int64_t first, int64_t step, int64_t length, int64_t width) {
    std::array<float, stripWidth> last{}, distance;
    distance.fill(INFINITY);
    for (int64_t row = first; length-- > 0; row += step) {
      for (int64_t column = 0, at = row; column < width; ++column, ++at) {
        if (weights_[at] == known) {
          last[column] = values_[at];
          distance[column] = 0;
          continue;
        }
        const float away = ++distance[column];
        const float weight = 1 / (16 * away * away * away);  // all of a gap's weights sum to under 1
        values_[at] += weight * last[column];
        weights_[at] += weight;
      }
    }
  }

  std::span<float> values_;
  std::vector<float> weights_;
};

}  // namespace

Extremes extremesOf(const Image& image) {
  Extremes all{INFINITY, -INFINITY, false};
  std::mutex mutex;
  parallelFor(static_cast<int64_t>(image.info().valueCount()), grain, [&](int64_t begin, int64_t end) {
    Extremes part{};
    visitPixelType(image.pixelType(), [&]<class T>(T) {
      withFastInstructions([&] { part = extremesOfRun(&image.values<T>()[begin], end - begin); });
    });
    const std::scoped_lock lock(mutex);
    all = {std::min(all.low, part.low), std::max(all.high, part.high), all.hasGaps || part.hasGaps};
  });
  return all;
}

Image withGapsFilled(const Image& image, int axes) {
  Image filled = convertPixels(image, PixelType::Float32);
  if (filled.storage() == image.storage()) {
    filled = Image(image.info());
    std::ranges::copy(image.bytes(), filled.bytes().begin());
  }
  const Index& size = image.geometry().size;
  GapSums sums(filled.values<float>());
  // A gap that sees no value along any axis sees one that an earlier round has filled.
  for (int round = 0; round < axes; ++round) {
    int64_t stride = 1;
    for (int axis = 0; axis < axes; stride *= size[axis++]) sums.addAlong(size[axis], stride);
    if (sums.settle()) break;
  }
  return filled;
}

void copyGaps(const Image& from, const Image& to) {
  const Image converted = convertPixels(from, to.pixelType());
  const size_t width = bytesOf(to.pixelType());
  const std::span<float> values = from.values<float>();
  const std::byte* source = converted.bytes().data();
  std::byte* target = to.bytes().data();
  parallelFor(std::ssize(values), grain, [&](int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end; ++at) {
      if (!std::isfinite(values[at])) std::memcpy(target + at * width, source + at * width, width);
    }
  });
}

}  // namespace warpix
