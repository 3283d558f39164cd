#pragma once

#include "Common/Base/Log.h"
#include "Components/Series/ComparedFrame.h"
#include "Components/Series/FrameResult.h"

namespace warpix {

// Warns of the frames that are not ok and of a stack's breaks, and gives a frame whose pose is a guess its
// neighbour's. Tells whether the series is aligned but for a few frames.
bool passOver(std::span<const ComparedFrame> frames, const FrameNumbers& breaks,
              std::span<FrameResult> results, Log& log);

}  // namespace warpix
