#include "Components/Filters/Convolution.h"

#include <algorithm>
#include <cstring>

#include "Common/Base/HostMemory.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Common/Compute/SpaceMath.h"
#include "Components/Filters/Conversion.h"
#include "Components/Filters/ConvertRun.h"
#include "Components/Filters/ConvolutionMath.h"
#include "Components/Filters/DeviceConvolution.h"
#include "Components/Filters/Planes.h"

namespace warpix {
namespace {

constexpr int stripWidth = 64;

// Natively, with what it reads.
struct NativePass : AxisPass {
  const std::byte* source;
  PixelType sourceType;  // float, unless the pass goes along the rows

  int64_t tasksPerLayer() const { return ceilDiv(stride, stripWidth); }
};

// A strip's lines are too far apart for the processor to foresee.
constexpr int linesAhead = 4;

[[gnu::always_inline]] inline void prefetchStrip(const float* line) {
  WX_UNROLL
  for (int i = 0; i < stripWidth; i += 16) __builtin_prefetch(line + i);
}

// out[i] = sum over the taps of in[i - tap * step] and in[i + tap * step], for a strip's width.
template <int width>
void filterStrip(const float* in, int64_t step, const Taps& taps, float* out, int64_t count) {
  using Wide = typename WideFloats<width>::Type;
  constexpr int vectors = stripWidth / width;
  Wide sums[vectors];  // NOLINT(modernize-avoid-c-arrays): a template argument would drop Wide's attributes.
  WX_UNROLL
  for (int v = 0; v < vectors; ++v) sums[v] = reinterpret_cast<const Wide*>(in)[v] * taps[0];
  for (int tap = 1; tap < std::ssize(taps); ++tap) {
    // NOLINTBEGIN(modernize-use-auto): so would `auto`.
    const Wide* before = reinterpret_cast<const Wide*>(in - tap * step);
    const Wide* after = reinterpret_cast<const Wide*>(in + tap * step);
    // NOLINTEND(modernize-use-auto)
    WX_UNROLL
    for (int v = 0; v < vectors; ++v) sums[v] += (before[v] + after[v]) * taps[tap];
  }
  alignas(64) std::array<float, stripWidth> partial;
  float* target = count >= stripWidth ? out : partial.data();
  WX_UNROLL
  for (int v = 0; v < vectors; ++v) reinterpret_cast<Wide*>(target)[v] = sums[v];
  if (count < stripWidth) std::memcpy(out, partial.data(), count * sizeof(float));
}

void convolveRows(float* pixels, const NativePass& pass, int64_t begin, int64_t end) {
  const int radius = pass.radius(), length = pass.length;
  std::vector<float> extended(length + 2 * radius + stripWidth);
  withWidestVectors([&](auto width) {
    float* line = extended.data() + radius;
    for (float* row = pixels + begin * length; row < pixels + end * length; row += length) {
      visitPixelType(pass.sourceType, [&]<class T>(T) {
        convertRun(reinterpret_cast<const T*>(pass.source) + (row - pixels), line, length);
      });
      for (int i = 1; i <= radius; ++i) {
        line[-i] = line[math::extendedIndex(-i, length, pass.mirrors)];
        line[length - 1 + i] = line[math::extendedIndex(length - 1 + i, length, pass.mirrors)];
      }
      for (int x = 0; x < length; x += stripWidth)
        filterStrip<width>(line + x, 1, pass.taps, row + x, length - x);
    }
  });
}

// Strips of neighbouring lines are copied out, which keeps the filter's reach in the cache and lets
// it write in place.
void convolveStrips(float* pixels, const NativePass& pass, int64_t begin, int64_t end) {
  const int radius = pass.radius(), length = pass.length;
  const int64_t stripsPerLayer = pass.tasksPerLayer();
  const size_t bytes = sizeof(float) * stripWidth * (length + 2 * radius);
  const auto memory = allocateHost(bytes);
  std::memset(memory.get(), 0, bytes);
  withWidestVectors([&](auto width) {
    float* strip = reinterpret_cast<float*>(memory.get()) + int64_t{radius} * stripWidth;
    for (int64_t task = begin; task < end; ++task) {
      const int64_t inLayer = task % stripsPerLayer * stripWidth, count = pass.stride - inLayer;
      float* lines = pixels + task / stripsPerLayer * length * pass.stride + inLayer;
      for (int64_t i = -radius; i < length + radius; ++i) {
        const float* from = reinterpret_cast<const float*>(pass.source) + (lines - pixels) +
                            math::extendedIndex(static_cast<int>(i), length, pass.mirrors) * pass.stride;
        if (i + linesAhead < length) prefetchStrip(from + linesAhead * pass.stride);
        if (count >= stripWidth) {
          std::memcpy(strip + i * stripWidth, from, stripWidth * sizeof(float));
        } else {
          std::memcpy(strip + i * stripWidth, from, count * sizeof(float));
        }
      }
      for (int64_t i = 0; i < length; ++i) {
        if (i + linesAhead < length) prefetchStrip(lines + (i + linesAhead) * pass.stride);
        filterStrip<width>(strip + i * stripWidth, stripWidth, pass.taps, lines + i * pass.stride, count);
      }
    }
  });
}

void convolveTasks(float* pixels, const NativePass& pass, int64_t begin, int64_t end) {
  (pass.stride == 1 ? convolveRows : convolveStrips)(pixels, pass, begin, end);
}

// Where there are slices enough, each goes through its two passes while it is in the cache.
void convolveNatively(float* pixels, std::span<const NativePass> passes) {
  if (passes.size() >= 2 && passes[1].layers >= int64_t{4} * threadCount()) {
    const NativePass &first = passes[0], &second = passes[1];
    const int64_t firstTasks = first.layers / second.layers * first.tasksPerLayer(),
                  secondTasks = second.tasksPerLayer();
    parallelFor(second.layers, 1, [&](int64_t begin, int64_t end) {
      for (int64_t slice = begin; slice < end; ++slice) {
        convolveTasks(pixels, first, slice * firstTasks, (slice + 1) * firstTasks);
        convolveTasks(pixels, second, slice * secondTasks, (slice + 1) * secondTasks);
      }
    });
    passes = passes.subspan(2);
  }
  for (const NativePass& pass : passes) {
    parallelFor(pass.layers * pass.tasksPerLayer(), pass.stride == 1 ? 1 + 16384 / pass.length : 4,
                [&](int64_t begin, int64_t end) { convolveTasks(pixels, pass, begin, end); });
  }
}

// A mirrored line repeats itself, so taps that reach further than its length are added to nearer ones.
Taps folded(Taps taps, int length) {
  for (int offset = length; offset < std::ssize(taps); ++offset) {
    const int nearer = math::mirrored(offset, length);
    taps[nearer] += nearer == 0 ? 2 * taps[offset] : taps[offset];
  }
  taps.resize(std::min<size_t>(taps.size(), length));
  return taps;
}

std::vector<AxisPass> passesOver(const Planes& planes, const SeparableTaps& taps, Border border) {
  const bool mirrors = border == Border::Mirror;
  std::vector<AxisPass> passes;
  int64_t stride = 1;
  for (int axis = 0; axis < maxAxes; stride *= planes.size[axis++]) {
    const auto length = static_cast<int>(planes.size[axis]);
    if (taps[axis].empty() || length == 1) continue;
    passes.push_back({mirrors ? folded(taps[axis], length) : taps[axis], mirrors,
                      planes.valueCount() / length / stride, length, stride});
  }
  return passes;
}

// `type` is that of the planes' values before the first pass.
void applyPasses(Backend& backend, Planes& planes, PixelType type, std::span<const AxisPass> passes) {
  if (passes.empty()) return;
  if (backend.queue() != nullptr) return convolveOnDevice(backend, planes, passes);
  const Buffer input = planes.values;
  if (!planes.mayBeOverwritten) planes = planes.another(backend);
  std::vector<NativePass> own{{passes.front(), input.host<std::byte>(), type}};
  for (const AxisPass& pass : passes.subspan(1))
    own.push_back({pass, planes.values.host<std::byte>(), PixelType::Float32});
  convolveNatively(planes.values.host<float>(), own);
}

}  // namespace

void convolve(Backend& backend, Planes& planes, const SeparableTaps& taps, Border border) {
  applyPasses(backend, planes, PixelType::Float32, passesOver(planes, taps, border));
}

void convolve(Backend& backend, Volume& volume, const SeparableTaps& taps, Border border) {
  Planes planes{volume.geometry.size, 1, PixelType::Float32, volume.pixels, true};
  convolve(backend, planes, taps, border);
  volume.pixels = planes.values;
}

Volume convolved(Backend& backend, const Volume& volume, const SeparableTaps& taps, Border border) {
  Planes planes{volume.geometry.size, 1, PixelType::Float32, volume.pixels, false};
  const std::vector<AxisPass> passes = passesOver(planes, taps, border);
  // Natively a pass along the rows copies each anyway.
  const bool takesAnyType = backend.queue() == nullptr && !passes.empty() && passes.front().stride == 1;
  if (volume.pixelType != PixelType::Float32 && !takesAnyType) {
    planes.values = toFloatVolume(backend, volume).pixels;
    planes.mayBeOverwritten = true;
  }
  applyPasses(backend, planes, takesAnyType ? volume.pixelType : PixelType::Float32, passes);
  return {volume.geometry, planes.values};
}

Volume coefficientsOf(Backend& backend, const Volume& volume, int order) {
  SeparableTaps taps;
  taps.fill(splinePrefilterTaps(order));
  return convolved(backend, volume, taps, Border::Mirror);
}

void prefilter(Backend& backend, Volume& volume, int order, int axes) {
  SeparableTaps taps;
  std::fill_n(taps.begin(), axes, splinePrefilterTaps(order));
  convolve(backend, volume, taps, Border::Mirror);
}

}  // namespace warpix
