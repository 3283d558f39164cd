#pragma once

// A separable filter of three planes within another native loop, so that neither its input nor its output
// needs a pass of its own. It takes a band of a slice's rows at a time, and its sums stay in the nearest
// cache. A result does not depend on how the rows are cut into bands.

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "Common/Base/HostMemory.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/Pack.h"
#include "Components/Filters/Taps.h"

namespace warpix {

// The rows [first, end) of slice z.
struct Band {
  int first, end, z;
};

template <int width>
WX_INLINE pack::Points<width> loadThreePlanes(const float* at, int64_t planeLength) {
  using Floats = pack::Floats<width>;
  return {{pack::load<Floats>(at), pack::load<Floats>(at + planeLength),
           pack::load<Floats>(at + 2 * planeLength), Floats{}}};
}

// For one thread.
class BandFilter {
 public:
  enum class Beyond { Zeros, RepeatedEdges };

  // There must be a tap. The input's rows are `rowStride` apart, and are read in whole packs.
  // For Beyond::Zeros, the last pack must end in zeros.
  BandFilter(math::int4 size, int dimension, int rowStride, Taps taps, Beyond beyond)
      : size_(size),
        rowStride_(rowStride),
        radius_(static_cast<int>(taps.size()) - 1),
        margin_(static_cast<int>(roundUp(radius_, pack::widest))),
        pitch_(roundUp(size[0], pack::widest) + 2 * int64_t{margin_}),
        ringRows_(static_cast<int>(std::bit_ceil<unsigned>(std::min(2 * radius_ + 1, size[1])))),
        taps_(std::move(taps)),
        beyond_(beyond),
        alongX_(2 * radius_ + 1),
        alongY_(alongX_.size()),
        alongZ_(dimension > 2 ? alongX_.size() : 1),
        memory_(allocateHost(sizeof(float) * 3 * pitch_ * (ringRows_ + 1))) {
    std::fill_n(row(ringRows_) - margin_, 3 * pitch_, 0.0F);
    for (int i = -radius_; i <= radius_; ++i) alongX_[radius_ + i] = {row(ringRows_) + i, taps_[std::abs(i)]};
  }

  // The rows that a band's results depend on.
  Band reachOf(Band band) const {
    return {std::max(band.first - radius_, 0), std::min(band.end + radius_, size_[1]), band.z};
  }

  // rowAt(y, z) points to a row of the input, and load(place in a row) gives the three planes' packs there.
  // take(x, y, packs) gets the results. Call it within withPacks().
  template <int width>
  void apply(Band band, const auto& rowAt, const auto& load, const auto& take) {
    const int64_t pitch = pitch_;
    const auto loadSums = [pitch](const float* at) { return loadThreePlanes<width>(at, pitch); };
    const auto storeIn = [pitch](float* sums) {
      return [=](int x, const pack::Points<width>& values) {
        WX_UNROLL
        for (int plane = 0; plane < 3; ++plane) pack::store(sums + plane * pitch + x, values[plane]);
      };
    };
    const Band reach = reachOf(band);
    aim(alongZ_, 2, band.z, [&](int z) { return rowAt(reach.first, z); });
    for (int y = band.first, next = reach.first; y < band.end; ++y) {
      for (; next < std::min(y + radius_ + 1, reach.end); ++next) {
        addLines<width>(alongZ_, load, storeIn(row(next & (ringRows_ - 1))));
        for (Line& line : alongZ_) line.start += rowStride_;
      }
      aim(alongY_, 1, y, [&](int other) { return row(other & (ringRows_ - 1)); });
      addLines<width>(alongY_, loadSums, storeIn(row(ringRows_)));
      if (beyond_ == Beyond::RepeatedEdges) repeatEnds();
      addLines<width>(alongX_, loadSums, [&](int x, const pack::Points<width>& sums) { take(x, y, sums); });
    }
  }

 private:
  struct Line {
    const float* start;
    float weight;
  };

  // A ring of sums along z, and then one row of sums along y too.
  float* row(int number) const {
    return reinterpret_cast<float*>(memory_.get()) + 3 * pitch_ * number + margin_;
  }

  void aim(std::vector<Line>& lines, int axis, int centre, const auto& lineAt) const {
    const int radius = static_cast<int>(lines.size() / 2);
    for (int i = -radius; i <= radius; ++i) {
      const int within = std::clamp(centre + i, 0, size_[axis] - 1);
      const bool counts = within == centre + i || beyond_ == Beyond::RepeatedEdges;
      lines[radius + i] = {lineAt(within), radius == 0 ? 1 : counts ? taps_[std::abs(i)] : 0};
    }
  }

  void repeatEnds() const {
    for (float* sums = row(ringRows_); sums < row(ringRows_) + 3 * pitch_; sums += pitch_) {
      std::fill_n(sums - radius_, radius_, sums[0]);
      std::fill_n(sums + size_[0], radius_, sums[size_[0] - 1]);
    }
  }

  template <int width>
  void addLines(std::span<const Line> lines, const auto& load, const auto& take) const {
    const auto add = [&, length = size_[0]](const auto own) {
      const size_t count = own.size();
      for (int x = 0; x < length; x += width) {
        pack::Points<width> sums = load(own[0].start + x);
        WX_UNROLL
        for (int plane = 0; plane < 3; ++plane) sums[plane] *= own[0].weight;
#pragma GCC unroll 4
        for (size_t i = 1; i < count; ++i) {
          const pack::Points<width> values = load(own[i].start + x);
          WX_UNROLL
          for (int plane = 0; plane < 3; ++plane) sums[plane] += values[plane] * own[i].weight;
        }
        take(x, sums);
      }
    };
    // The narrowest windows' lines stay in registers.
    if (lines.size() == 3) return add(std::array{lines[0], lines[1], lines[2]});
    if (lines.size() == 5) return add(std::array{lines[0], lines[1], lines[2], lines[3], lines[4]});
    add(lines);
  }

  math::int4 size_;
  int rowStride_, radius_, margin_;
  int64_t pitch_;
  int ringRows_;
  Taps taps_;
  Beyond beyond_;
  std::vector<Line> alongX_, alongY_, alongZ_;
  std::shared_ptr<std::byte> memory_;
};

}  // namespace warpix
