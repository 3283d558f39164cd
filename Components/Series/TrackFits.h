#pragma once

#include "Common/Compute/Backend.h"
#include "Components/Series/TrackMath.h"
#include "Components/Starts/PatchRuns.h"

namespace warpix {

// One level of some frames and of their references, on a back end.
struct TrackedLevel {
  int dimension;
  Buffer frames, corners, patches;
};

// All in one launch.
std::vector<PatchTotals> fitTracks(Backend& backend, const TrackedLevel& level,
                                   const std::vector<math::Track>& tracks);

}  // namespace warpix
