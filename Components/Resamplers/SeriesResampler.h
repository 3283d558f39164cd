#pragma once

// Warps whose grid is a series or has four axes. Where no point leaves its frame, each frame is a warp of its
// own. The others are computed on the host, by PointwiseWarp.

#include <memory>
#include <optional>

#include "Components/Resamplers/PointwiseWarp.h"

namespace warpix {

bool isSeriesWarp(const Warp& warp);
bool isPointwise(const Warp& warp);

// Throws if a series warp cannot be made.
void checkSeriesWarp(const Warp& warp, std::string_view name);

// The warp must outlive it.
class SeriesResampler {
 public:
  SeriesResampler(Backend& backend, const Warp& warp, size_t hostBudget);
  ~SeriesResampler();

  Image compute(const Region& region, WarpReport& report);

 private:
  struct Frame;

  Image computeInFrame(int64_t number, const Region& part, WarpReport& report);

  Backend& backend_;
  const Warp& warp_;
  size_t hostBudget_;
  std::optional<PointwiseWarp> pointwise_;
  std::unique_ptr<Frame> frame_;  // the last one that was asked for
};

}  // namespace warpix
