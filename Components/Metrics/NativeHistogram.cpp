#include "Components/Metrics/NativeHistogram.h"

#include <algorithm>

#include "Common/Compute/Pack.h"

namespace warpix {
namespace {

using math::Sample;

template <int width>
struct Windows {
  using Floats = pack::Floats<width>;

  Floats fraction;
  pack::Ints<width> first;

  Windows(const math::HistogramAxis& axis, Floats values, float firstBinAtLow) {
    values = values > axis.low ? values : axis.low;
    values = values < axis.high ? values : axis.high;
    const Floats firstBin = (values - axis.low) * axis.binsPerValue + firstBinAtLow;
    first = pack::convert<pack::Ints<width>>(firstBin);
    fraction = firstBin - pack::convert<Floats>(first);
  }

  Floats weights(const math::float4* cubic, int tap) const {
    return cubic[0][tap] + fraction * (cubic[1][tap] + fraction * (cubic[2][tap] + fraction * cubic[3][tap]));
  }
};

// Of the samples sampleAt(i), with the moving ones limited.
template <int width>
struct Values {
  pack::Floats<width> fixed, moving, limiterDerivative = pack::Floats<width>{} + 1;
  pack::Ints<width> isValid;

  Values(const math::JointHistogram& histogram, const auto& sampleAt) {
    static_assert(offsetof(Sample, isValid) == offsetof(Sample, fixed) + 2 * sizeof(float));
    const auto rows =
        pack::gather<width>([&](int i) { return pack::load<math::float4>(&sampleAt(i).fixed); });
    fixed = rows[0];
    moving = rows[1];
    isValid = (pack::Ints<width>)rows[2] != 0;
    pack::forEachLane<width>(
        isValid & ~((moving <= histogram.movingMax) & (moving >= histogram.movingMin)), [&](int i) {
          float derivative;
          const auto isLane = pack::laneNumbers<width>() == i;
          const float limited = math::limitMoving(&histogram, sampleAt(i).moving, &derivative);
          moving = isLane ? limited : moving;
          limiterDerivative = isLane ? derivative : limiterDerivative;
        });
  }
};

}  // namespace

void addToHistogram(const math::JointHistogram& histogram, std::span<const Sample> samples, int64_t* counts) {
  withPacks([&](auto width) {
    using Ints = pack::Ints<width>;
    const math::JointHistogram own = histogram;
    const auto count = static_cast<int>(samples.size());
    for (int first = 0; first < count; first += width) {
      const Values<width> values(
          own, [&](int i) -> const Sample& { return samples[std::min(first + i, count - 1)]; });
      const Ints counted = values.isValid & (pack::laneNumbers<width>() + first < count);
      const Windows<width> fixed(own.fixed, values.fixed, own.fixed.firstBinAtLow),
          moving(own.moving, values.moving, own.moving.firstBinAtLow);
      int cells[width];
      pack::store(cells, fixed.first * own.rowLength + moving.first);
      for (int row = 0; row < own.fixed.taps; ++row) {
        const auto share = fixed.weights(own.fixed.weights, row) * static_cast<float>(math::HistogramUnit);
        int added[4][width];
        WX_UNROLL
        for (int tap = 0; tap < 4; ++tap)
          pack::store(added[tap],
                      pack::convert<Ints>(moving.weights(own.moving.weights, tap) * share + 0.5F) & counted);
        // One by one, since a vector waits long for a store that it only overlaps.
        for (int i = 0; i < width; ++i) {
          volatile int64_t* cell = counts + row * own.rowLength + cells[i];
          WX_UNROLL
          for (int tap = 0; tap < 4; ++tap) cell[tap] = cell[tap] + added[tap][i];
        }
      }
    }
  });
}

void weighByTable(const math::MetricSettings& settings, const float* table,
                  std::span<const Sample* const> samples, float* weights) {
  withPacks([&](auto width) {
    const math::JointHistogram own = settings.histogram;
    const auto count = static_cast<int>(samples.size());
    for (int first = 0; first < count; first += width) {
      const Values<width> values(
          own, [&](int i) -> const Sample& { return *samples[std::min(first + i, count - 1)]; });
      const Windows<width> fixed(own.fixed, values.fixed, own.fixed.firstBinAtLow),
          moving(own.moving, values.moving, own.moving.firstDerivativeBinAtLow);
      const pack::Ints<width> cells = fixed.first * own.rowLength + moving.first;
      pack::Floats<width> sum{};
      for (int row = 0; row < own.fixed.taps; ++row) {
        const auto taps = pack::gather<width>(
            [&](int i) { return math::loadFour(table + row * own.rowLength + cells[i]); });
        pack::Floats<width> ofRow{};
        WX_UNROLL
        for (int tap = 0; tap < 4; ++tap) ofRow += taps[tap] * moving.weights(own.moving.derivatives, tap);
        sum += ofRow * fixed.weights(own.fixed.weights, row);
      }
      sum *= values.limiterDerivative * own.moving.binsPerValue;
      if (first + width <= count) {
        pack::store(weights + first, sum);
      } else {
        std::memcpy(weights + first, &sum, (count - first) * sizeof(float));
      }
    }
  });
}

}  // namespace warpix
