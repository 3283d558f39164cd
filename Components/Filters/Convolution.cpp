#include "Components/Filters/Convolution.h"

#include <algorithm>
#include <cstring>

#include "Common/Base/HostMemory.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Components/Filters/Convolution.cl.h"
#include "Components/Filters/FilterProgram.h"
#include "Components/Filters/Planes.h"

namespace warpix {
namespace {

constexpr int stripWidth = 64;

// The volume as [layers][length][stride], with the filtered axis in the middle.
struct Pass {
  const Taps& taps;
  bool mirrors;
  int64_t layers;
  int length;
  int64_t stride;
  const float* source = nullptr;  // natively, what the pass reads

  int radius() const { return static_cast<int>(taps.size()) - 1; }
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

void convolveRows(float* pixels, const Pass& pass, int64_t begin, int64_t end) {
  const int radius = pass.radius(), length = pass.length;
  std::vector<float> extended(length + 2 * radius + stripWidth);
  withWidestVectors([&](auto width) {
    float* line = extended.data() + radius;
    for (float* row = pixels + begin * length; row < pixels + end * length; row += length) {
      std::memcpy(line, pass.source + (row - pixels), length * sizeof(float));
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
void convolveStrips(float* pixels, const Pass& pass, int64_t begin, int64_t end) {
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
        const float* from = pass.source + (lines - pixels) +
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

void convolveTasks(float* pixels, const Pass& pass, int64_t begin, int64_t end) {
  (pass.stride == 1 ? convolveRows : convolveStrips)(pixels, pass, begin, end);
}

// Where there are slices enough, each goes through its two passes while it is in the cache.
void convolveNatively(float* pixels, std::span<const Pass> passes) {
  if (passes.size() >= 2 && passes[1].layers >= int64_t{4} * threadCount()) {
    const Pass &first = passes[0], &second = passes[1];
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
  for (const Pass& pass : passes) {
    parallelFor(pass.layers * pass.tasksPerLayer(), pass.stride == 1 ? 1 + 16384 / pass.length : 4,
                [&](int64_t begin, int64_t end) { convolveTasks(pixels, pass, begin, end); });
  }
}

void convolveOnDevice(Backend& backend, const Buffer& input, const Buffer& output, const Pass& pass) {
  using math::AlongRun;
  const int radius = pass.radius();
  std::vector<float> whole(roundUp(2 * radius + 1, math::TapStep));
  for (int i = -radius; i <= radius; ++i) whole[radius + i] = pass.taps[std::abs(i)];
  const Buffer taps = backend.upload(whole);
  const auto bind = [&](auto& kernel) -> auto& {
    return kernel.set("input"_arg = input, "output"_arg = output, "taps"_arg = taps, "radius"_arg = radius,
                      "mirrors"_arg = pass.mirrors, "length"_arg = pass.length);
  };

  if (pass.stride == 1) {
    kernels::ConvolveAlong kernel(backend, filterProgram());
    const size_t group = kernel.groupSize();
    const size_t workers =
        std::min({std::bit_ceil<size_t>(ceilDiv(pass.length, AlongRun)), size_t{32}, group});
    const size_t rows = std::min<size_t>(group / workers, 16);
    const size_t pitch = (workers * AlongRun + whole.size()) * (AlongRun + 1) / AlongRun + 1;
    if (rows * pitch * sizeof(float) <= backend.queue()->device().localMemory / 2) {
      const int64_t pieces = ceilDiv(pass.length, static_cast<int64_t>(workers) * AlongRun);
      bind(kernel).set("rows"_arg = pass.layers, "piecesPerRow"_arg = static_cast<uint32_t>(pieces),
                       "pitch"_arg = static_cast<int>(pitch),
                       "staged"_arg = opencl::LocalMemory{rows * pitch * sizeof(float)});
      return kernel.launch({pieces * ceilDiv(pass.layers, static_cast<int64_t>(rows)) * workers, rows},
                           {workers, rows});
    }
  }
  kernels::ConvolveAcross kernel(backend, filterProgram());
  const size_t group = kernel.groupSize(pass.stride == 1 ? 1 : 128);
  const int64_t runs = ceilDiv(pass.length, math::AcrossRun),
                groupsPerLayer = ceilDiv(pass.stride, static_cast<int64_t>(group));
  bind(kernel).set("stride"_arg = pass.stride, "runsPerLine"_arg = static_cast<uint32_t>(runs),
                   "groupsPerLayer"_arg = static_cast<uint32_t>(groupsPerLayer));
  kernel.launchGroups(pass.layers * groupsPerLayer * runs, group);
}

}  // namespace

void convolve(Backend& backend, Planes& planes, const SeparableTaps& taps, Border border) {
  const Index size = planes.size;
  std::vector<Pass> passes;
  int64_t stride = 1;
  for (int axis = 0; axis < maxAxes; stride *= size[axis++]) {
    if (taps[axis].empty() || size[axis] == 1) continue;
    passes.push_back({taps[axis], border == Border::Mirror, planes.valueCount() / size[axis] / stride,
                      static_cast<int>(size[axis]), stride});
  }
  if (passes.empty()) return;
  if (backend.queue() == nullptr) {
    const Planes input = planes;
    if (!input.mayBeOverwritten) planes = input.another(backend);
    for (Pass& pass : passes) pass.source = (&pass == passes.data() ? input : planes).values.host<float>();
    return convolveNatively(planes.values.host<float>(), passes);
  }
  Planes spare{};
  for (const Pass& pass : passes) {
    if (!spare.mayBeOverwritten) spare = planes.another(backend);
    convolveOnDevice(backend, planes.values, spare.values, pass);
    std::swap(planes, spare);
  }
}

void convolve(Backend& backend, Volume& volume, const SeparableTaps& taps, Border border) {
  Planes planes{volume.geometry.size, 1, PixelType::Float32, volume.pixels, true};
  convolve(backend, planes, taps, border);
  volume.pixels = planes.values;
}

void prefilter(Backend& backend, Volume& volume, int order, int axes) {
  SeparableTaps taps;
  std::fill_n(taps.begin(), axes, splinePrefilterTaps(order));
  convolve(backend, volume, taps, Border::Mirror);
}

}  // namespace warpix
