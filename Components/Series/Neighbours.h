#pragma once

#include "Components/Series/FrameResult.h"
#include "Components/Series/LinkFitter.h"

namespace warpix {

struct StackOutcome {
  int64_t anchor;         // the sound frame that lies as it was, in the middle of the grid
  FrameNumbers breaks{};  // frames that do not match the sound one before, though neither is damaged
};

// Sets the poses, scores and verdicts of the frames that are sound so far. The kind is a shift or a rigid
// one.
StackOutcome alignNeighbours(std::span<const ComparedFrame> frames, const Geometry& grid, int64_t anchor,
                             LinearKind kind, const LinkFitter& fitter, std::span<FrameResult> results,
                             Log& log);

}  // namespace warpix
