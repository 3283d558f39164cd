#pragma once

// Small statistics over the frames of a series.

#include <algorithm>
#include <span>
#include <vector>

#include "Common/Base/Parallel.h"

namespace warpix {

using FrameNumbers = std::vector<int64_t>;  // rising

// At most `most` of them, evenly spread.
inline FrameNumbers evenSampleOf(const FrameNumbers& all, int64_t most) {
  FrameNumbers sample(std::min(most, std::ssize(all)));
  for (int64_t i = 0; i < std::ssize(sample); ++i)
    sample[i] = all[partStart(std::ssize(all), 2 * std::ssize(sample), 2 * i + 1)];
  return sample;
}

// The earlier one wins a tie. There must be one.
inline int64_t nearestAmong(const FrameNumbers& numbers, int64_t frame) {
  const auto later = std::ranges::lower_bound(numbers, frame);
  if (later == numbers.begin()) return *later;
  return later == numbers.end() || frame - later[-1] <= *later - frame ? later[-1] : *later;
}

inline FrameNumbers numbersWhere(size_t count, const auto& holds) {
  FrameNumbers numbers;
  for (size_t i = 0; i < count; ++i) {
    if (holds(i)) numbers.push_back(static_cast<int64_t>(i));
  }
  return numbers;
}

// 0 of none.
inline double upperMedianOf(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace warpix
