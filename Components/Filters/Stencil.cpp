#include "Components/Filters/Stencil.h"

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Common/Compute/Frames.h"
#include "Components/Filters/PlaneLoops.h"
#include "Components/Filters/SmallStencil.cl.h"
#include "Components/Filters/Stencil.cl.h"

namespace warpix {
namespace {

// The weights that are not 0, row by row, with the offsets along x of the voxels that they read.
struct SparseStencil {
  explicit SparseStencil(const Stencil& stencil) {
    const int64_t width = stencil.size[0];
    for (int64_t row = 0; row < product(stencil.size) / width; ++row) {
      const size_t before = weights.size();
      for (int64_t x = 0; x < width; ++x) {
        if (stencil.weights[row * width + x] == 0) continue;
        weights.push_back(stencil.weights[row * width + x]);
        columns.push_back(static_cast<int>(width / 2 - x));
      }
      if (weights.size() == before) continue;
      math::StencilRow& own = rows.emplace_back();
      own.end = static_cast<int>(weights.size());
      int64_t rest = row;
      for (int axis = 1; axis < maxAxes; rest /= stencil.size[axis++])
        own.offset[axis - 1] = static_cast<int>(stencil.size[axis] / 2 - rest % stencil.size[axis]);
    }
  }

  std::vector<math::StencilRow> rows;
  std::vector<int> columns;
  std::vector<double> weights;
};

math::PlaneSize sizeOf(const Planes& planes) {
  math::PlaneSize size{};
  std::ranges::copy(planes.size, size.size);
  return size;
}

template <class Sum>
class NativeConvolution {
 public:
  NativeConvolution(const Planes& planes, const Stencil& stencil)
      : stencil_(stencil),
        weights_(stencil_.weights.begin(), stencil_.weights.end()),
        size_(sizeOf(planes)),
        input_(planes.values.host<Sum>()),
        reach_(stencil.size[0] / 2) {}

  void fill(Sum* output, int64_t rows) const {
    const int64_t width = size_.size[0], piecesPerRow = ceilDiv(width, longestPiece);
    const int64_t workPerPiece = std::min(width, longestPiece) * std::ssize(weights_);
    parallelFor(rows * piecesPerRow, 1 + (1 << 18) / (1 + workPerPiece), [&](int64_t begin, int64_t end) {
      std::vector<const Sum*> lines(stencil_.rows.size());
      std::vector<Sum> extended(2 * reach_ + 16 * vectors);
      withWidestVectors([&](auto floats) {
        constexpr int64_t strip = vectors * floats * sizeof(float) / sizeof(Sum);
        for (int64_t piece = begin; piece < end; ++piece) {
          const int64_t row = piece / piecesPerRow, first = piece % piecesPerRow * longestPiece;
          const math::RowPlace place = math::placeOfRow(&size_, row);
          for (size_t r = 0; r < lines.size(); ++r)
            lines[r] = input_ + math::startOfRowRead(&size_, &place, &stencil_.rows[r]);
          for (int64_t x = first; x < std::min(width, first + longestPiece); x += strip)
            fillStrip<floats>(lines, x, extended.data(), output + row * width + x);
        }
      });
    });
  }

 private:
  static constexpr int vectors = 8;
  static constexpr int64_t longestPiece = 4096;

  // `count` values of a line from `first` on, with its edges repeated if need be.
  const Sum* valuesOf(const Sum* line, int64_t first, int64_t count, Sum* extended) const {
    const int64_t width = size_.size[0];
    if (first >= 0 && first + count <= width) return line + first;
    const int64_t before = std::clamp<int64_t>(-first, 0, count),
                  end = std::clamp(width - first, before, count);
    std::fill_n(extended, before, line[0]);
    if (end > before) std::copy_n(line + first + before, end - before, extended + before);
    std::fill_n(extended + end, count - end, line[width - 1]);
    return extended;
  }

  template <int floats>
  void fillStrip(const std::vector<const Sum*>& lines, int64_t x, Sum* extended, Sum* output) const {
    using Vector = typename VectorOf<Sum, floats>::Type;
    constexpr int64_t lanes = sizeof(Vector) / sizeof(Sum), strip = vectors * lanes;
    Vector sums[vectors]{};
    for (int r = 0, tap = 0; r < std::ssize(lines); ++r) {
      const int end = stencil_.rows[r].end, leftmost = stencil_.columns[end - 1];
      const Sum* values =
          valuesOf(lines[r], x + leftmost, strip + stencil_.columns[tap] - leftmost, extended);
      for (; tap < end; ++tap) {
        WX_UNROLL
        for (int v = 0; v < vectors; ++v) {
          Vector inputs;
          std::memcpy(&inputs, values + (stencil_.columns[tap] - leftmost) + v * lanes, sizeof inputs);
          sums[v] += inputs * weights_[tap];
        }
      }
    }
    const int64_t count = size_.size[0] - x;
    Sum* target = count >= strip ? output : extended;
    WX_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const Vector sum = sums[v];
      std::memcpy(target + v * lanes, &sum, sizeof sum);
    }
    if (count < strip) std::copy_n(extended, count, output);
  }

  SparseStencil stencil_;
  std::vector<Sum> weights_;
  math::PlaneSize size_;
  const Sum* input_;
  int64_t reach_;
};

Buffer uploadWeights(Backend& backend, const std::vector<double>& weights, PixelType type) {
  if (type == PixelType::Float64) return backend.upload(weights);
  return backend.upload(std::vector<float>(weights.begin(), weights.end()));
}

void convolveOnDevice(Backend& backend, const Planes& planes, const SparseStencil& stencil,
                      const Planes& result) {
  const Buffer rows = backend.upload(stencil.rows), columns = backend.upload(stencil.columns),
               weights = uploadWeights(backend, stencil.weights, planes.type);
  const int64_t itemsPerRow = ceilDiv(planes.size[0], math::StencilOutputs),
                items = planes.valueCount() / planes.size[0] * itemsPerRow;
  kernels::ApplyStencil kernel(backend, planeProgram(planes.type));
  kernel.set("input"_arg = planes.values, "output"_arg = result.values, "planes"_arg = sizeOf(planes),
             "rows"_arg = rows, "columns"_arg = columns, "weights"_arg = weights,
             "itemsPerRow"_arg = static_cast<int>(itemsPerRow), "items"_arg = items);
  const int taps = static_cast<int>(stencil.weights.size()),
            mostTaps = backend.queue()->device().launchLimit.mostTurns(math::StencilOutputs);
  int first = 0;
  do {
    const int count = std::min(mostTaps, taps - first);
    const auto row =
        std::ranges::upper_bound(stencil.rows, first, {}, &math::StencilRow::end) - stencil.rows.begin();
    kernel.set("firstRow"_arg = static_cast<int>(row), "firstTap"_arg = first, "endTap"_arg = first + count);
    kernel.withWork(items, math::StencilOutputs, count).launchItems(items);
    first += count;
  } while (first < taps);
}

// Without weights, for a mean.
Planes applySmall(Backend& backend, const Planes& planes, const Stencil& flipped, float shrink) {
  const Index& window = flipped.size;
  const int run = window[2] <= 5 ? 32 : 64;
  const int rows = planes.size[1] == 1 ? 1 : window[2] * bytesOf(planes.type) <= 44 ? 8 : 4;
  opencl::ProgramSource program =
      programFor(planes.type, {"Components/Filters/PlaneTypes.cl", "Components/Filters/SmallStencil.cl"});
  program.defines.insert({{"WIDTH", std::to_string(window[0])},
                          {"HEIGHT", std::to_string(window[1])},
                          {"DEPTH", std::to_string(window[2])},
                          {"ROWS", std::to_string(rows)}});
  if (!flipped.weights.empty())
    program.defines["HAS_ZEROS"] = std::to_string(std::ranges::count(flipped.weights, 0) > 0 ? 1 : 0);
  kernels::ApplySmallStencil kernel(backend, program);

  const size_t group = kernel.groupSize();
  const size_t across = std::min(std::bit_ceil<size_t>(planes.size[0]),
                                 rows == 1 ? group : std::min<size_t>(group, 32)),
               down = group / across;
  const auto parts = [&](int axis, int64_t length) {
    return static_cast<uint32_t>(ceilDiv(planes.size[axis], length));
  };
  const math::uint4 groups{parts(0, across), parts(1, down * rows), parts(2, run), 0};
  const int64_t volumes = planes.count * planes.size[3] * planes.size[4];
  Planes result = planes.another(backend);
  const Buffer weights = uploadWeights(backend, flipped.weights, planes.type);
  kernel.set("input"_arg = planes.values, "output"_arg = result.values, "weights"_arg = weights,
             "shrink"_arg = shrink, "size"_arg = toInt4(planes.size), "groups"_arg = groups, "run"_arg = run);
  kernel.withWork(planes.valueCount(), product(window), registerWork);
  kernel.launch({volumes * groups[0] * groups[1] * groups[2] * across, down}, {across, down});
  return result;
}

bool fitsRegisters(Backend& backend, const Planes& planes, const Index& size) {
  return backend.queue() != nullptr && backend.queue()->device().isGpu && size[3] * size[4] == 1 &&
         std::max(size[0], size[1]) < 64 && size[2] < 16 && size[1] * size[2] < 256 && product(size) < 4096 &&
         planes.size[0] * planes.size[1] < 1 << 30;
}

}  // namespace

bool isSmallMean(Backend& backend, const Planes& planes, const Index& size) {
  return std::ranges::max(size) <= (size[2] > 1 ? 9 : 15) && fitsRegisters(backend, planes, size);
}

Planes smallMean(Backend& backend, const Planes& planes, const Index& size, float shrink) {
  return applySmall(backend, planes, {size, {}}, shrink);
}

Planes convolved(Backend& backend, const Planes& planes, const Stencil& stencil) {
  if (fitsRegisters(backend, planes, stencil.size))
    return applySmall(backend, planes, {stencil.size, {stencil.weights.rbegin(), stencil.weights.rend()}}, 1);
  Planes result = planes.another(backend);
  if (backend.queue() != nullptr) {
    convolveOnDevice(backend, planes, SparseStencil(stencil), result);
    return result;
  }
  visitOneOf<float, double>(planes.type, [&]<class Sum>(Sum) {
    NativeConvolution<Sum>(planes, stencil)
        .fill(result.values.host<Sum>(), planes.valueCount() / planes.size[0]);
  });
  return result;
}

}  // namespace warpix
