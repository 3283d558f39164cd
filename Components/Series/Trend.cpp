#include "Components/Series/Trend.h"

#include <cmath>

namespace warpix {
namespace {

struct Tap {
  int64_t at;
  float weight;
};

// Those of a line that is fitted under a Gaussian window around one frame.
std::vector<Tap> tapsAround(const FrameNumbers& frames, int64_t middle, double sigma, bool leavesItOut) {
  const auto reach = static_cast<int64_t>(3 * sigma) + 1;
  std::vector<Tap> taps;
  std::array<double, 3> moments{};
  const auto offsetOf = [&](int64_t at) { return static_cast<double>(frames[at] - frames[middle]); };
  for (int64_t at = std::max<int64_t>(middle - reach, 0); at <= middle + reach && at < std::ssize(frames);
       ++at) {
    if (leavesItOut && at == middle) continue;
    const double weight = std::exp(-0.5 * std::pow(static_cast<double>(at - middle) / sigma, 2));
    taps.push_back({at, static_cast<float>(weight)});
    for (int power = 0; power < 3; ++power) moments[power] += weight * std::pow(offsetOf(at), power);
  }
  // A slope needs more than a frame or two to tell it from their own faults.
  moments[2] += 1;
  const double determinant = moments[0] * moments[2] - moments[1] * moments[1];
  for (Tap& tap : taps)
    tap.weight *= static_cast<float>((moments[2] - moments[1] * offsetOf(tap.at)) / determinant);
  return taps;
}

std::vector<Eigen::VectorXf> smoothed(const FrameNumbers& frames, std::span<const Eigen::VectorXf> values,
                                      double sigma, bool leavesEachOut) {
  std::vector<Eigen::VectorXf> sums(values.size());
  parallelFor(std::ssize(values), 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      sums[i].setZero(values[i].size());
      for (const Tap& tap : tapsAround(frames, i, sigma, leavesEachOut))
        sums[i] += tap.weight * values[tap.at];
    }
  });
  return sums;
}

}  // namespace

std::vector<Eigen::VectorXf> trendOf(const FrameNumbers& frames, std::span<const Eigen::VectorXf> values) {
  // An odd step that is no multiple of 3 meets every component of a field.
  const int64_t step = values.front().size() / 24000 * 6 + 1, count = ceilDiv(values.front().size(), step);
  std::vector<Eigen::VectorXf> sample(values.size());
  std::ranges::transform(values, sample.begin(),
                         [&](const Eigen::VectorXf& own) { return own(Eigen::seqN(0, count, step)).eval(); });
  const double sigma = std::ranges::min({16.0, 8.0, 5.0, 3.0, 2.0, 1.5}, {}, [&](double own) {
    const std::vector<Eigen::VectorXf> predicted = smoothed(frames, sample, own, true);
    double error = 0;
    for (size_t i = 0; i < sample.size(); ++i) error += (predicted[i] - sample[i]).squaredNorm();
    return error;
  });
  return smoothed(frames, values, sigma, false);
}

}  // namespace warpix
