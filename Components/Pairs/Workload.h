#pragma once

#include "Components/Blocks/BlockPlan.h"
#include "Components/Registrations/Inputs.h"

namespace warpix {

// About how many seconds one core would take natively.
struct Workload {
  double stages = 0, blocks = 0, results = 0;
};

// The stages see the grids `fixed` and `moving`.
Workload workloadOf(std::span<const StagePlan> plans, const Geometry& fixed, const Geometry& moving,
                    const Geometry& result, std::span<const BlockLevel> blocks);

// To fetch and screen the images that the stages see, which may be overviews of the full ones.
double coreSecondsToRead(const Inputs& seen, const Inputs& full);

}  // namespace warpix
