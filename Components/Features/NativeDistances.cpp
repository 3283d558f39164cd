#include "Components/Features/NativeDistances.h"

#include <algorithm>
#include <limits>

#include "Common/Base/HostMemory.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/Pack.h"

namespace warpix {
namespace {

// A strip of distances is this high. With two vectors across, its sums fill the 16 registers of AVX2.
constexpr int stripHeight = 6;
constexpr int widestStrip = 256;
constexpr int panelWidth = 32;

// Some rows of the second matrix, as panels of `length` x panelWidth with a row in each column.
class Panels {
 public:
  explicit Panels(int64_t length)
      : length_(length),
        capacity_(std::clamp<int64_t>(floatsInCache / (length + 1) / panelWidth * panelWidth, panelWidth,
                                      widestStrip)),
        memory_(allocateHost(capacity_ * length * sizeof(float))) {}

  int64_t capacity() const { return capacity_; }
  int64_t count() const { return count_; }
  int64_t length() const { return length_; }

  float* column(int64_t number) const {
    return reinterpret_cast<float*>(memory_.get()) + number / panelWidth * panelWidth * length_ +
           number % panelWidth;
  }

  void take(const Rows& matrix, int64_t begin, int64_t count) {
    count_ = count;
    for (int64_t first = 0; first < roundUp(count, panelWidth); first += 4) {
      std::array<const float*, 4> rows;
      for (int i = 0; i < 4; ++i) rows[i] = matrix.row(begin + std::min(first + i, count - 1));
      float* to = column(first);
      int64_t k = 0;
      for (; k + 4 <= length_; k += 4) {
        const auto quads = pack::gather<4>([&](int i) { return math::loadFour(rows[i] + k); });
        WX_UNROLL
        for (int i = 0; i < 4; ++i) pack::store(to + (k + i) * panelWidth, quads[i]);
      }
      for (; k < length_; ++k)
        pack::store(to + k * panelWidth, math::float4{rows[0][k], rows[1][k], rows[2][k], rows[3][k]});
    }
  }

 private:
  static constexpr int64_t floatsInCache = 40'000;

  int64_t length_, capacity_, count_ = 0;
  std::shared_ptr<std::byte> memory_;
};

using StripRows = std::array<const float*, stripHeight>;
using Strip = std::array<std::array<float, widestStrip>, stripHeight>;

template <int kind, int width>
void sumStrip(const StripRows& rows, const Panels& panels, Strip& strip) {
  using Floats = pack::Floats<width>;
  for (int64_t left = 0; left < panels.count(); left += 2 * width) {
    Floats sums[stripHeight][2];
    WX_UNROLL
    for (int i = 0; i < stripHeight; ++i) sums[i][0] = sums[i][1] = Floats{};
    const float* columns = panels.column(left);
    for (int64_t k = 0; k < panels.length(); ++k, columns += panelWidth) {
      const auto low = pack::load<Floats>(columns), high = pack::load<Floats>(columns + width);
      WX_UNROLL
      for (int i = 0; i < stripHeight; ++i) {
        const Floats value = rows[i][k] - Floats{};
        sums[i][0] = math::withTerm(kind, sums[i][0], value, low);
        sums[i][1] = math::withTerm(kind, sums[i][1], value, high);
      }
    }
    WX_UNROLL
    for (int i = 0; i < 2 * stripHeight; ++i)
      pack::store(&strip[i / 2][left + i % 2 * width], sums[i / 2][i % 2]);
  }
}

void computeStrip(int kind, const StripRows& rows, const Panels& panels, Strip& strip) {
  withConstant<int(math::SquaredEuclidean), int(math::Intersection)>(
      std::max(kind, int(math::SquaredEuclidean)), [&](auto constant) {
        withWidestVectors(
            [&](auto width) { sumStrip<decltype(constant)::value, width>(rows, panels, strip); });
      });
  if (kind != int(math::Euclidean)) return;
  withFastInstructions([&] {
    for (auto& row : strip) {
      for (int64_t left = 0; left < panels.count(); left += pack::widest) {
        for (int i = 0; i < pack::widest; ++i)
          row[left + i] = math::distanceFromSum(int(math::Euclidean), row[left + i]);
      }
    }
  });
}

// Looks for an index only where there is a new least value, which soon becomes rare.
math::Least leastWithRun(math::Least least, const float* run, int64_t count, int64_t firstIndex, float sign) {
  float lowest = std::numeric_limits<float>::infinity();
  withPacks([&](auto width) {
    using Floats = pack::Floats<width>;
    Floats lows = lowest - Floats{};
    int64_t i = 0;
    for (; i + width <= count; i += width) {
      const Floats values = pack::load<Floats>(run + i) * sign;
      lows = values < lows ? values : lows;
    }
    for (; i < count; ++i) lowest = math::lesser(run[i] * sign, lowest);
    for (int lane = 0; lane < width; ++lane) lowest = math::lesser(lows[lane], lowest);
  });
  if (lowest >= least.value) return least;
  const int64_t place = std::find(run, run + count, lowest * sign) - run;
  return place == count ? least : math::Least{run[place] * sign, static_cast<int>(firstIndex + place)};
}

void storeBest(const BestOfRows& result, int64_t place, math::Least least, float sign) {
  result.values.host<float>()[place] = least.value * sign;
  result.indices.host<int>()[place] = least.index;
}

}  // namespace

void compareNatively(const Rows& first, const Rows& second, const math::RowPairs& pairs, int kind,
                     const BestOfRows& result) {
  const float sign = math::searchSign(kind);
  const auto compare = [&](int64_t top, int64_t part, Panels& panels) {
    const int64_t height = std::min(nativeRowsPerTask, first.count - top);
    const int64_t end = std::min((part + 1) * pairs.partLength, second.count);
    std::vector<math::Least> least(height, math::noLeast());
    alignas(64) Strip strip;
    for (int64_t left = part * pairs.partLength; left < end; left += panels.capacity()) {
      panels.take(second, left, std::min(panels.capacity(), end - left));
      for (int64_t down = 0; down < height; down += stripHeight) {
        StripRows rows;
        for (int i = 0; i < stripHeight; ++i)
          rows[i] = first.row(pairs.firstStart + top + std::min(down + i, height - 1));
        computeStrip(kind, rows, panels, strip);
        for (int64_t row = down; row < std::min(down + stripHeight, height); ++row) {
          const float* run = strip[row - down].data();
          if (result.indices) {
            least[row] = leastWithRun(least[row], run, panels.count(), left, sign);
          } else {
            std::copy_n(run, panels.count(),
                        result.values.host<float>() + (top + row) * pairs.resultPitch + left);
          }
        }
      }
    }
    for (int64_t row = 0; result.indices && row < height; ++row)
      storeBest(result, (top + row) * pairs.parts + part, least[row], sign);
  };
  parallelFor(ceilDiv(first.count, nativeRowsPerTask) * pairs.parts, 1, [&](int64_t begin, int64_t end) {
    Panels panels(pairs.length);
    for (int64_t task = begin; task < end; ++task)
      compare(task / pairs.parts * nativeRowsPerTask, task % pairs.parts, panels);
  });
}

void searchNatively(const Rows& matrix, const Buffer& origins, int64_t partLength, int64_t parts, float sign,
                    const BestOfRows& result) {
  constexpr int64_t runLength = 1024;
  parallelFor(matrix.count * parts, 1 + 65536 / (partLength + 16), [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t row = task / parts, part = task % parts;
      const int64_t partEnd = std::min((part + 1) * partLength, matrix.length);
      math::Least least = math::noLeast();
      for (int64_t left = part * partLength; left < partEnd; left += runLength)
        least = leastWithRun(least, matrix.row(row) + left, std::min(runLength, partEnd - left), left, sign);
      if (origins && least.index >= 0) least.index = origins.host<int>()[row * matrix.pitch + least.index];
      storeBest(result, task, least, sign);
    }
  });
}

}  // namespace warpix
