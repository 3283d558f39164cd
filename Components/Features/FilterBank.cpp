#include "Components/Features/FilterBank.h"

#include <fmt/format.h>

#include <numeric>
#include <random>

#include "Common/Base/Parallel.h"
#include "Common/Compute/Pack.h"
#include "Components/Features/DistancesMath.h"
#include "Components/Features/FilterBank.cl.h"

namespace warpix {
namespace {

void filterOnDevice(Backend& backend, const Buffer& image, math::int4 size, const FilterBank& bank,
                    const BestOfRows& result) {
  constexpr int mostTapsInRegisters = 49;
  opencl::ProgramSource program{.files = {"Components/Features/FilterBank.cl"}};
  if (backend.queue()->device().isGpu && math::volumeOf(bank.size) <= mostTapsInRegisters)
    program.defines["FILTER_SIZE"] = fmt::format("{},{},{}", bank.size[0], bank.size[1], bank.size[2]);
  kernels::FindStrongest kernel(backend, program);
  kernel.set("image"_arg = image, "size"_arg = size, "filters"_arg = bank.weights, "reach"_arg = bank.size,
             "assignments"_arg = result.indices, "responses"_arg = result.values);
  const int64_t items = size[0] * ceilDiv(size[1], math::BankRun) * size[2];
  const double workOfFilter = static_cast<double>(math::BankRun * math::volumeOf(bank.size)) * registerWork;
  const int mostFilters = backend.queue()->device().launchLimit.mostTurns(workOfFilter);
  for (int first = 0, count = 0; first < bank.count; first += count) {
    count = std::min(mostFilters, bank.count - first);
    kernel.set("first"_arg = first, "end"_arg = first + count)
        .withWork(items, count, workOfFilter)
        .launchItems(items);
  }
}

// The lines of the image that the filters reach from one row, each extended by its edges.
class Neighbourhood {
 public:
  static constexpr int slack = 32;  // two of the widest vectors

  Neighbourhood(const float* image, math::int4 size, math::int4 reach)
      : image_(image), size_(size), reach_(reach), pitch_(int64_t{size[0]} + reach[0] + slack) {
    const int64_t lines = int64_t{reach[1]} * reach[2];
    pixels_.resize(lines * pitch_);
    for (int64_t tap = 0; tap < lines * reach[0]; ++tap)
      taps_.push_back(&pixels_[tap / reach[0] * pitch_ + tap % reach[0]]);
  }

  void moveTo(int64_t row) {
    const auto clamped = [&](int axis, int64_t at) {
      return std::clamp<int64_t>(at - reach_[axis] / 2, 0, size_[axis] - 1);
    };
    float* to = pixels_.data();
    for (int z = 0; z < reach_[2]; ++z) {
      for (int y = 0; y < reach_[1]; ++y, to += pitch_) {
        const float* line =
            image_ + (clamped(2, row / size_[1] + z) * size_[1] + clamped(1, row % size_[1] + y)) * size_[0];
        std::fill(std::copy_n(line, size_[0], std::fill_n(to, reach_[0] / 2, line[0])), to + pitch_,
                  line[size_[0] - 1]);
      }
    }
  }

  // What each tap meets at the row's first pixel.
  const std::vector<const float*>& taps() const { return taps_; }

 private:
  const float* image_;
  math::int4 size_, reach_;
  int64_t pitch_;
  std::vector<float> pixels_;
  std::vector<const float*> taps_;
};

// Takes two vectors of pixels from `x` on through four filters at a time, and stores `count` of them.
template <int width>
void filterRun(const std::vector<const float*>& taps, int64_t x, const FilterBank& bank, int64_t count,
               int* assignments, float* responses) {
  using Floats = pack::Floats<width>;
  using Ints = pack::Ints<width>;
  constexpr int batch = 4;
  Floats strongest[2] = {Floats{} - 1, Floats{} - 1};
  Ints chosen[2] = {Ints{} - 1, Ints{} - 1};
  for (int first = 0; first < bank.count; first += batch) {
    // Beyond the last filter it is repeated, which never wins.
    const float* weights[batch];
    Floats sums[batch][2];
    WX_UNROLL
    for (int f = 0; f < batch; ++f) {
      weights[f] = bank.weights.host<float>() + std::min(first + f, bank.count - 1) * taps.size();
      sums[f][0] = sums[f][1] = Floats{};
    }
    for (size_t tap = 0; tap < taps.size(); ++tap) {
      const auto low = pack::load<Floats>(taps[tap] + x), high = pack::load<Floats>(taps[tap] + x + width);
      WX_UNROLL
      for (int f = 0; f < batch; ++f) {
        sums[f][0] += low * weights[f][tap];
        sums[f][1] += high * weights[f][tap];
      }
    }
    WX_UNROLL
    for (int i = 0; i < 2 * batch; ++i) {
      const Floats strength = math::absolutes(sums[i / 2][i % 2]);
      const Ints wins = strength > strongest[i % 2];
      strongest[i % 2] = wins ? strength : strongest[i % 2];
      chosen[i % 2] = wins ? Ints{} + (first + i / 2) : chosen[i % 2];
    }
  }
  const Ints filters[2] = {chosen[0], chosen[1]};
  const Floats strengths[2] = {chosen[0] < 0 ? Floats{} + NAN : strongest[0],
                               chosen[1] < 0 ? Floats{} + NAN : strongest[1]};
  std::memcpy(assignments, filters, count * sizeof(int));
  std::memcpy(responses, strengths, count * sizeof(float));
}

void filterNatively(const float* image, math::int4 size, const FilterBank& bank, const BestOfRows& result) {
  const int64_t length = size[0], rowCost = length * math::volumeOf(bank.size) * bank.count;
  parallelFor(int64_t{size[1]} * size[2], 1 + (1 << 20) / rowCost, [&](int64_t begin, int64_t end) {
    Neighbourhood lines(image, size, bank.size);
    for (int64_t row = begin; row < end; ++row) {
      lines.moveTo(row);
      withWidestVectors([&](auto width) {
        for (int64_t x = 0, pixel = row * length; x < length; x += 2 * width, pixel += 2 * width) {
          filterRun<width>(lines.taps(), x, bank, std::min<int64_t>(2 * width, length - x),
                           result.indices.host<int>() + pixel, result.values.host<float>() + pixel);
        }
      });
    }
  });
}

}  // namespace

BestOfRows findStrongestFilters(Backend& backend, const Buffer& image, math::int4 size,
                                const FilterBank& bank) {
  const int64_t pixels = math::volumeOf(size);
  BestOfRows result{backend.allocate(pixels * sizeof(float)), backend.allocate(pixels * sizeof(int))};
  if (backend.queue() != nullptr) {
    filterOnDevice(backend, image, size, bank, result);
  } else {
    filterNatively(image.host<float>(), size, bank, result);
  }
  return result;
}

// With weights in 128ths, float sums over 16-bit pixels are exact: flat regions give 0, and near ties fall
// the same way on every device. Rounding the running sum keeps the whole at 0.
std::vector<float> randomFilters(int64_t taps, int count) {
  std::vector<float> weights(taps * count, 1);
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): stored weights depend on these filters.
  std::vector<double> draws(taps);
  for (int64_t first = 0; taps > 1 && first < std::ssize(weights); first += taps) {
    for (double& draw : draws) draw = static_cast<double>(random());
    const double mean = std::accumulate(draws.begin(), draws.end(), 0.0) / static_cast<double>(taps);
    for (double& draw : draws) draw -= mean;
    const double norm = std::sqrt(std::inner_product(draws.begin(), draws.end(), draws.begin(), 0.0));
    double sum = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const double before = std::round(sum);
      sum += 128 * draws[tap] / norm;
      weights[first + tap] = static_cast<float>((std::round(sum) - before) / 128);
    }
  }
  return weights;
}

}  // namespace warpix
