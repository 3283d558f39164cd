#include "Components/Metrics/Projected/Comparer.h"

#include "Common/Base/Parallel.h"
#include "Common/Compute/Frames.h"
#include "Common/Compute/Pack.h"

namespace warpix {
namespace {

using math::float4;

// A part is summed in float, and the parts in double: a derivative needs the last digits of two values.
constexpr int64_t mostParts = 512, shortestPart = 256;

template <int width, int pass>
float4 comparePart(const math::Comparison work, int64_t part, const float* fixed, const float* projected,
                   float4 factors) {
  const pack::Floats<width> zero{}, neutral = zero + math::neutralOf(pass);
  pack::Points<width> sums{{neutral, neutral, neutral, neutral}};
  const int64_t first = work.first + part * work.partLength;
  for (int64_t at = first; at < std::min<int64_t>(first + work.partLength, work.end); at += width)
    math::comparePixel(&work, pass, fixed + at, projected + at, factors, zero, sums.rows);
  float4 total = math::splat(math::neutralOf(pass));
  pack::scatter(sums, [&](int /*lane*/, float4 own) {
    total = pass == math::FindsSteepest ? math::greater4(own, total) : own + total;
  });
  return total;
}

}  // namespace

Comparer::Comparer(Backend& backend, const Projector& projector, std::span<const float> fixed,
                   const std::vector<bool>& uses, bool centresGradients)
    : backend_(backend),
      sheet_(projector.sheet()),
      sum_(backend, program()),
      findSteepest_(backend, program()) {
  const int64_t width = sheet_.width, height = sheet_.height, length = sheet_.length;
  std::vector<float> sheets(math::FixedSheetCount * length);
  float *use = &sheets[math::UseSheet * length], *values = &sheets[math::FixedSheet * length];
  const std::array slopes{&sheets[math::FixedXSheet * length], &sheets[math::FixedYSheet * length]};
  std::fill_n(use, length, -1.0F);
  for (int64_t y = -1; y <= height; ++y) {
    for (int64_t x = -1; x <= width; ++x)
      values[projector.placeOf(x, y)] =
          fixed[std::clamp(y, {}, height - 1) * width + std::clamp(x, {}, width - 1)];
  }
  Vector squares = Vector::Zero();
  for (int64_t pixel = 0; pixel < width * height; ++pixel) {
    const int64_t at = projector.placeOf(pixel % width, pixel / width);
    use[at] = uses[pixel] ? 1 : 0;
    if (!uses[pixel]) continue;
    float gradient[2];
    math::sobelAt(values + at, sheet_.stride, 0.0F, gradient);
    const Vector own(slopes[0][at] = gradient[0], slopes[1][at] = gradient[1], 0, 0);
    gradients_.count += 1;
    gradients_.mean += own;
    squares += own.cwiseAbs2();
    gradients_.steepest = gradients_.steepest.cwiseMax(own);
  }
  gradients_.mean /= std::max(gradients_.count, 1.0);
  gradients_.variance = (squares / std::max(gradients_.count, 1.0) - gradients_.mean.cwiseAbs2()).cwiseMax(0);
  for (int axis = 0; centresGradients && axis < 2; ++axis) {
    for (float& slope : std::span(slopes[axis], length)) slope -= static_cast<float>(gradients_.mean[axis]);
  }
  fixed_ = backend.upload(sheets);
  if (!sum_) return;
  factors_ = backend.allocate(projector.mostFans() * sizeof(float4));
  parts_ = backend.allocate(projector.mostFans() * mostParts * sizeof(float4));
}

opencl::ProgramSource Comparer::program() { return {.files = {"Components/Metrics/Projected/Comparer.cl"}}; }

std::vector<Vector> Comparer::run(int pass, const Buffer& sheets, std::span<const float4> factors,
                                  const Vector& variances) {
  const int margin = pass == math::MeasuresPattern ? math::PatternRadius : 0;
  const int first = (margin + 1) * sheet_.stride + 1, end = (sheet_.height + 1 - margin) * sheet_.stride - 1;
  const int64_t partLength = roundUp(ceilDiv(end - first, mostParts), shortestPart);
  const int64_t count = ceilDiv(end - first, partLength);
  const math::Comparison work{
      toFloat4(variances), sheet_.stride, sheet_.length, first, end, static_cast<int>(partLength), pass, {}};
  const std::vector<float4> parts = sum_ ? runOnDevice(work, count, sheets, factors)
                                         : runNatively(work, count, sheets.host<float>(), factors);
  std::vector<Vector> totals(factors.size(), Vector::Constant(math::neutralOf(pass)));
  for (int64_t part = 0; part < std::ssize(parts); ++part) {
    const Vector own(parts[part][0], parts[part][1], parts[part][2], parts[part][3]);
    Vector& total = totals[part / count];
    total = pass == math::FindsSteepest ? Vector(total.cwiseMax(own)) : Vector(total + own);
  }
  return totals;
}

std::vector<float4> Comparer::runNatively(const math::Comparison& work, int64_t parts, const float* sheets,
                                          std::span<const float4> factors) const {
  std::vector<float4> sums(parts * factors.size());
  parallelFor(std::ssize(sums), 8, [&](int64_t begin, int64_t end) {
    withConstant<math::CorrelatesGradients, math::MeasuresPattern>(work.pass, [&](auto pass) {
      withPacks([&](auto width) {
        for (int64_t i = begin; i < end; ++i) {
          sums[i] = comparePart<width, pass>(work, i % parts, fixed_.host<float>(),
                                             sheets + i / parts * work.length, factors[i / parts]);
        }
      });
    });
  });
  return sums;
}

std::vector<float4> Comparer::runOnDevice(const math::Comparison& work, int64_t parts, const Buffer& sheets,
                                          std::span<const float4> factors) {
  const auto launch = [&](auto& kernel) {
    kernel.set("work"_arg = work, "partCount"_arg = static_cast<int>(parts), "fixed"_arg = fixed_,
               "sheets"_arg = sheets, "parts"_arg = parts_);
    kernel.withWork(factors.size(), work.length, work.pass == math::MeasuresPattern ? 128 : 16);
    kernel.launch({parts * kernel.groupSize(), factors.size()}, {kernel.groupSize(), 1});
  };
  if (work.pass == math::FindsSteepest) {
    launch(findSteepest_);
  } else {
    // Most metrics have the same factors each time, and a transfer costs as much as the launch.
    const std::span<const std::byte> bytes = std::as_bytes(factors);
    if (heldFactors_.size() < factors.size() ||
        !std::ranges::equal(bytes, std::as_bytes(std::span(heldFactors_).first(factors.size())))) {
      backend_.write(factors_, bytes);
      heldFactors_.assign(factors.begin(), factors.end());
    }
    launch(sum_.set("factors"_arg = factors_));
  }
  return backend_.download<float4>(parts_, parts * factors.size());
}

}  // namespace warpix
