#include "Components/Filters/Mean.h"

#include "Common/Base/HostMemory.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Components/Filters/Mean.cl.h"
#include "Components/Filters/NarrowMean.h"
#include "Components/Filters/PlaneLoops.h"
#include "Components/Filters/Stencil.h"

namespace warpix {
namespace {

// With fewer lines than this, none are taken side by side.
constexpr int64_t fewLines = 64;

float shrinkFor(PixelType type, uint64_t terms) {
  return isInteger(type) ? 1 : 1 / static_cast<float>(std::bit_ceil(terms));
}

// The planes as [layers][length][stride], with the window's axis in the middle.
struct Pass {
  int64_t layers, length, stride, radius;
  float shrink;

  int64_t terms() const { return 2 * radius + 1; }
  int64_t lines() const { return layers * stride; }
  int64_t blocksPerLine() const { return ceilDiv(length, terms()); }
  int64_t startOf(int64_t line) const { return line / stride * length * stride + line % stride; }
};

// Neighbouring lines, copied out into columns of vectors. That keeps the sweeps in the cache, and lets a pass
// write in place. A column's results take the place of the column before it.
template <class Scalar, int floats>
class Strip {
 public:
  using Vector = typename VectorOf<Scalar, floats>::Type;
  static constexpr int lanes = sizeof(Vector) / sizeof(Scalar);

  Strip(const Pass& pass, std::byte* memory) : pass_(pass), vectors_(reinterpret_cast<Vector*>(memory)) {}

  // Lines that are neighbours in memory.
  void filterAdjacent(const Scalar* from, Scalar* to, int64_t lines) {
    const int64_t length = pass_.length, stride = pass_.stride, whole = lines / lanes;
    const size_t rest = lines % lanes * sizeof(Scalar);
    for (int64_t i = 0; i < length; ++i, from += stride) {
      if (i + linesAhead < length) prefetch(from + linesAhead * stride, lines);
      for (int64_t c = 0; c < whole; ++c) std::memcpy(column(c + 1) + i, from + c * lanes, sizeof(Vector));
      if (rest > 0) std::memcpy(column(whole + 1) + i, from + whole * lanes, rest);
    }
    for (int64_t c = 0; c * lanes < lines; ++c) filterColumn(c);
    for (int64_t i = 0; i < length; ++i, to += stride) {
      if (i + linesAhead < length) prefetch(to + linesAhead * stride, lines);
      for (int64_t c = 0; c < whole; ++c) std::memcpy(to + c * lanes, column(c) + i, sizeof(Vector));
      if (rest > 0) std::memcpy(to + whole * lanes, column(whole) + i, rest);
    }
  }

  // Any lines, a vector of them at a time. The last may be taken more than once.
  void filterScattered(const Scalar* from, Scalar* to, int64_t firstLine, int64_t endLine) {
    const int64_t length = pass_.length, stride = pass_.stride;
    std::array<int64_t, lanes> starts;
    for (int lane = 0; lane < lanes; ++lane)
      starts[lane] = pass_.startOf(std::min(firstLine + lane, endLine - 1));
    // Rows go in squares, which are turned in the registers.
    const int64_t inSquares = stride == 1 ? length / lanes * lanes : 0;
    for (int64_t i = 0; i < inSquares; i += lanes)
      turnSquare([&](int lane) { return from + starts[lane] + i; }, [&](int n) { return column(1) + i + n; });
    for (int64_t i = inSquares; i < length; ++i) {
      for (int lane = 0; lane < lanes; ++lane) column(1)[i][lane] = from[starts[lane] + i * stride];
    }
    filterColumn(0);
    for (int64_t i = 0; i < inSquares; i += lanes)
      turnSquare([&](int n) { return column(0) + i + n; }, [&](int lane) { return to + starts[lane] + i; });
    for (int64_t i = inSquares; i < length; ++i) {
      for (int lane = 0; lane < lanes; ++lane) to[starts[lane] + i * stride] = column(0)[i][lane];
    }
  }

  static int64_t pitchFor(int64_t length) { return length | 7; }

 private:
  static constexpr int linesAhead = 8;

  static void prefetch(const Scalar* values, int64_t count) {
    for (int64_t i = 0; i < count; i += 64 / sizeof(Scalar)) __builtin_prefetch(values + i);
  }

  template <int first, int... lane>
  static Vector interleaved(Vector a, Vector b, std::integer_sequence<int, lane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (first + lane / 2 + lane % 2 * lanes)...);
  }

  // Transposes the vectors at from(0), from(1) and so on into those at to(0), to(1) and so on.
  static void turnSquare(const auto& from, const auto& to) {
    constexpr std::make_integer_sequence<int, lanes> all;
    constexpr int rounds = std::countr_zero(unsigned{lanes});
    Vector square[lanes], next[lanes];
    WX_UNROLL
    for (int n = 0; n < lanes; ++n) std::memcpy(&square[n], from(n), sizeof(Vector));
    WX_UNROLL
    for (int round = 0; round < rounds; ++round) {
      WX_UNROLL
      for (int n = 0; n < lanes / 2; ++n) {
        next[2 * n] = interleaved<0>(square[n], square[n + lanes / 2], all);
        next[2 * n + 1] = interleaved<lanes / 2>(square[n], square[n + lanes / 2], all);
      }
      WX_UNROLL
      for (int n = 0; n < lanes; ++n) square[n] = next[n];
    }
    WX_UNROLL
    for (int n = 0; n < lanes; ++n) std::memcpy(to(n), &square[n], sizeof(Vector));
  }

  Vector* column(int64_t c) const { return vectors_ + c * pitchFor(pass_.length); }

  void filterColumn(int64_t c) {
    for (int64_t first = 0; first < pass_.length; first += pass_.terms()) {
      math::sumWindowsOfBlock(column(c + 1), column(c), 1, pass_.length, pass_.radius,
                              static_cast<Scalar>(pass_.shrink), first);
    }
  }

  const Pass pass_;
  Vector* vectors_;
};

template <class Scalar>
void sweepInStrips(const Scalar* from, Scalar* to, const Pass& pass) {
  constexpr int64_t stripBytes = 256, width = stripBytes / sizeof(Scalar), widestVector = 32;
  const bool areAdjacent = pass.stride >= 8;
  const int64_t stripsPerLayer = ceilDiv(pass.stride, width);
  const int64_t tasks = areAdjacent ? pass.layers * stripsPerLayer : ceilDiv(pass.lines(), width);
  const size_t bytes =
      ((areAdjacent ? stripBytes : widestVector) + widestVector) * Strip<Scalar, 4>::pitchFor(pass.length);
  parallelFor(tasks, 1 + 2048 / pass.length, [&](int64_t begin, int64_t end) {
    const auto memory = allocateHost(bytes);
    std::memset(memory.get(), 0, bytes);
    withPacks([&](auto floats) {
      Strip<Scalar, floats> strip(pass, memory.get());
      if (!areAdjacent) {
        const int64_t endLine = std::min(end * width, pass.lines());
        for (int64_t line = begin * width; line < endLine; line += strip.lanes)
          strip.filterScattered(from, to, line, endLine);
        return;
      }
      for (int64_t task = begin; task < end; ++task) {
        const int64_t inLayer = task % stripsPerLayer * width;
        const int64_t start = task / stripsPerLayer * pass.length * pass.stride + inLayer;
        strip.filterAdjacent(from + start, to + start, std::min(width, pass.stride - inLayer));
      }
    });
  });
}

template <class Scalar>
void sweepSingly(const Scalar* from, Scalar* to, const Pass& pass) {
  parallelFor(pass.blocksPerLine(), 1 + 16384 / pass.terms() / pass.lines(), [&](int64_t begin, int64_t end) {
    for (int64_t line = 0; line < pass.lines(); ++line) {
      const int64_t start = pass.startOf(line);
      for (int64_t block = begin; block < end; ++block) {
        math::sumWindowsOfBlock(from + start, to + start, pass.stride, pass.length, pass.radius,
                                static_cast<Scalar>(pass.shrink), block * pass.terms());
      }
    }
  });
}

Planes sweepNatively(Backend& backend, const Planes& planes, const Pass& pass) {
  const bool usesStrips = pass.lines() >= fewLines;
  Planes result = usesStrips && planes.mayBeOverwritten ? planes : planes.another(backend);
  visitOneOf<uint32_t, uint64_t, float, double>(planes.type, [&]<class Scalar>(Scalar) {
    (usesStrips ? sweepInStrips<Scalar> : sweepSingly<Scalar>)(planes.values.host<Scalar>(),
                                                               result.values.host<Scalar>(), pass);
  });
  return result;
}

Planes transposed(Backend& backend, const Planes& planes, int64_t rows, int64_t columns) {
  const int64_t across = ceilDiv(columns, math::TransposedTile);
  Planes result = planes.another(backend);
  kernels::TransposePlanes(backend, planeProgram(planes.type))
      .set("input"_arg = planes.values, "output"_arg = result.values, "rows"_arg = rows,
           "columns"_arg = columns, "tilesPerRow"_arg = static_cast<uint32_t>(across))
      .launchGroups(ceilDiv(rows, math::TransposedTile) * across);
  return result;
}

Planes sweepOnDevice(Backend& backend, Planes planes, const Pass& pass) {
  // A GPU reads quickly only where neighbouring work-items read neighbouring values.
  if (backend.queue()->device().isGpu && pass.stride == 1 && pass.layers >= fewLines) {
    planes = transposed(backend, planes, pass.layers, pass.length);
    planes =
        sweepOnDevice(backend, std::move(planes), {1, pass.length, pass.layers, pass.radius, pass.shrink});
    return transposed(backend, planes, pass.length, pass.layers);
  }
  Planes result = planes.another(backend);
  const int64_t items = pass.lines() * pass.blocksPerLine();
  kernels::SumWindows(backend, planeProgram(planes.type))
      .set("input"_arg = planes.values, "output"_arg = result.values, "stride"_arg = pass.stride,
           "length"_arg = pass.length, "radius"_arg = pass.radius, "shrink"_arg = pass.shrink,
           "blocksPerLine"_arg = pass.blocksPerLine(), "items"_arg = items)
      .launchItems(items);
  return result;
}

// Takes as many of the first three axes in one pass as the back end can, and clears their radii.
Planes meansOfSmallWindow(Backend& backend, Planes planes, Index& radius) {
  if (backend.queue() == nullptr && isNarrowMean(planes, radius)) {
    const int64_t terms = (2 * radius[0] + 1) * (2 * radius[1] + 1) * (2 * radius[2] + 1);
    planes = narrowMean(backend, planes, radius, shrinkFor(planes.type, terms));
    std::fill_n(radius.begin(), 3, 0);
  }
  Index size{1, 1, 1, 1, 1};
  for (int axis = 0; axis < 3; ++axis) {
    Index wider = size;
    wider[axis] = 2 * radius[axis] + 1;
    if (!isSmallMean(backend, planes, wider)) continue;
    size = wider;
    radius[axis] = 0;
  }
  if (product(size) == 1) return planes;
  return smallMean(backend, planes, size, shrinkFor(planes.type, product(size)));
}

}  // namespace

Planes windowMeans(Backend& backend, Planes planes, const Index& radius) {
  Index left = radius;
  planes = meansOfSmallWindow(backend, std::move(planes), left);
  int64_t stride = 1;
  for (int axis = 0; axis < maxAxes; stride *= planes.size[axis++]) {
    if (left[axis] == 0) continue;
    const int64_t length = planes.size[axis];
    const Pass pass{planes.valueCount() / length / stride, length, stride, left[axis],
                    shrinkFor(planes.type, 2 * left[axis] + 1)};
    planes = backend.queue() != nullptr ? sweepOnDevice(backend, std::move(planes), pass)
                                        : sweepNatively(backend, planes, pass);
  }
  return planes;
}

}  // namespace warpix
