#pragma once

// Takes a deformable stage on from the overviews to finer voxels, in overlapping blocks.

#include "Components/Blocks/BlockPlan.h"
#include "Components/Registrations/Channels.h"
#include "Components/Registrations/Observer.h"

namespace warpix {

struct Refinement {
  const Inputs& inputs;       // at their full size
  const RunningStage& stage;  // which has ended on their overviews
  const ChannelChoice& channels;
  const DeviceRequest& request;
  std::span<const BlockLevel> levels;
};

// Gives what takes the place of the stage's transform, which is `whole` itself if no level adds anything. Its
// progress runs from 0 to 1. Throws Error.
TransformChain::Link refineInBlocks(const Refinement& refinement, const TransformChain::Link& whole,
                                    Log& log);

}  // namespace warpix
