// A thread walks through a slab of slices, and keeps the sums within the latest few in its cache.

#include "Components/Filters/NarrowMean.h"

#include <numeric>

#include "Common/Base/HostMemory.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Common/Compute/Pack.h"
#include "Components/Filters/MeanMath.h"

namespace warpix {
namespace {

constexpr int widestRadius = 2;

// An image without depth is taken as slices of one row.
struct Window {
  int64_t width, height, depth;
  int alongRow, acrossRows, acrossSlices;  // radii
  float shrink;

  int64_t sliceLength() const { return width * height; }
};

Window windowOf(const Index& size, const Index& radius, float shrink) {
  const auto along = [&](int axis) { return static_cast<int>(radius[axis]); };
  if (radius[2] == 0) return {size[0], 1, size[1], along(0), 0, along(1), shrink};
  return {size[0], size[1], size[2], along(0), along(1), along(2), shrink};
}

// Stores finish(the sum of `factor` times lineAt(-radius) to lineAt(radius)). A line fills at least a pack.
void addLines(int radius, const auto& lineAt, float factor, int64_t length, float* to, const auto& finish) {
  withConstant<0, widestRadius>(radius, [&](auto reach) {
    withPacks([&](auto width) {
      using Floats = pack::Floats<width>;
      std::array<const float*, 2 * reach + 1> lines;
      for (int line = 0; line <= 2 * reach; ++line) lines[line] = lineAt(line - reach);
      const auto addAt = [lines, factor, to, finish](int64_t i) {
        Floats sum = pack::load<Floats>(lines[0] + i) * factor;
        WX_UNROLL
        for (size_t line = 1; line < lines.size(); ++line)
          sum += pack::load<Floats>(lines[line] + i) * factor;
        pack::store(to + i, finish(sum));
      };
      const int64_t last = length - width;
      for (int64_t i = 0; i < last; i += width) addAt(i);
      addAt(last);
    });
  });
}

void sumWithinSlice(const Window& window, const float* slice, float* sums, std::vector<float>& row) {
  row.resize(window.width + 2 * int64_t{widestRadius});
  float* const inside = row.data() + widestRadius;
  for (int64_t y = 0; y < window.height; ++y) {
    const auto rowAt = [&](int offset) {
      return slice + math::indexWithin(y + offset, window.height) * window.width;
    };
    addLines(window.acrossRows, rowAt, window.shrink, window.width, inside, std::identity{});
    std::fill_n(row.data(), widestRadius, inside[0]);
    std::fill_n(inside + window.width, widestRadius, inside[window.width - 1]);
    addLines(
        window.alongRow, [&](int offset) { return inside + offset; }, 1, window.width,
        sums + y * window.width, std::identity{});
  }
}

class Slab {
 public:
  // Reads what the slab needs of its neighbours, which may then be overwritten.
  Slab(const Window& window, const float* volume, int64_t first, int64_t end)
      : window_(window),
        volume_(volume),
        first_(first),
        end_(end),
        radius_(window.acrossSlices),
        memory_(allocateHost(sizeof(float) * (3 * radius_ + 1) * window.sliceLength())) {
    for (int64_t z = first - radius_; z < first + radius_; ++z) takeSlice(z);
    for (int64_t z = end; z < end + radius_; ++z) takeSlice(z);
  }

  void writeMeans(float* volume) {
    const int terms = (2 * window_.alongRow + 1) * (2 * window_.acrossRows + 1) * (2 * radius_ + 1);
    for (int64_t z = first_; z < end_; ++z) {
      if (z + radius_ < end_) takeSlice(z + radius_);
      addLines(
          radius_, [&](int offset) { return sumsOf(z + offset); }, 1, window_.sliceLength(),
          volume + z * window_.sliceLength(),
          [terms, shrink = window_.shrink](auto sum) { return math::finishedSum(sum, terms, shrink); });
    }
  }

 private:
  // A ring, and then the slices beyond the end.
  float* sumsOf(int64_t z) const {
    const int64_t ring = 2 * radius_ + 1, place = z < end_ ? (z + radius_) % ring : ring + z - end_;
    return reinterpret_cast<float*>(memory_.get()) + place * window_.sliceLength();
  }

  void takeSlice(int64_t z) {
    sumWithinSlice(window_, volume_ + math::indexWithin(z, window_.depth) * window_.sliceLength(), sumsOf(z),
                   row_);
  }

  Window window_;
  const float* volume_;
  int64_t first_, end_;
  int radius_;
  std::shared_ptr<std::byte> memory_;
  std::vector<float> row_;
};

constexpr int64_t thinnestSlab = 12;

}  // namespace

bool isNarrowMean(const Planes& planes, const Index& radius) {
  const int64_t widest = std::max({radius[0], radius[1], radius[2]});
  return planes.type == PixelType::Float32 && widest > 0 && widest <= widestRadius &&
         planes.size[0] >= pack::widest && windowOf(planes.size, radius, 1).depth >= thinnestSlab;
}

Planes narrowMean(Backend& backend, const Planes& planes, const Index& radius, float shrink) {
  const Window window = windowOf(planes.size, radius, shrink);
  const int64_t length = window.sliceLength() * window.depth, volumes = planes.valueCount() / length;
  const int64_t perVolume = std::min<int64_t>(threadCount() / std::gcd<int64_t>(threadCount(), volumes),
                                              window.depth / thinnestSlab);
  Planes result = planes.mayBeOverwritten ? planes : planes.another(backend);
  std::vector<std::optional<Slab>> slabs(volumes * perVolume);
  const auto forEachSlab = [&](const auto& body) {
    parallelFor(std::ssize(slabs), 1 + 16384 * perVolume / length, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) body(slabs[i], i / perVolume * length, i % perVolume);
    });
  };
  forEachSlab([&](std::optional<Slab>& slab, int64_t start, int64_t part) {
    slab.emplace(window, planes.values.host<float>() + start, partStart(window.depth, perVolume, part),
                 partStart(window.depth, perVolume, part + 1));
  });
  forEachSlab([&](std::optional<Slab>& slab, int64_t start, int64_t /*part*/) {
    slab->writeMeans(result.values.host<float>() + start);
  });
  return result;
}

}  // namespace warpix
