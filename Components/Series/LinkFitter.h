#pragma once

#include "Components/Series/FramePairs.h"
#include "Components/Series/Tracker.h"

namespace warpix {

// A score that needs no search.
constexpr double sureScore = 0.7;

// The tracker, with a preset's search for the frames that it loses.
struct LinkFitter {
  Tracker& tracker;
  const FramePairs& pairs;

  // Sets each link's pose, score and verdict. The links are in the order of time, since each may vouch for
  // the next.
  void fit(std::span<FrameLink> links, LinearKind kind, Log& log) const;
};

}  // namespace warpix
