#pragma once

#include "Components/Registrations/StagePlan.h"

namespace warpix {

// Under MultiResolutionRegistrationWithFeatures, gives the one metric all images. Throws Error where the keys
// do not suit that, or a metric of features.
void planFeatures(StagePlan& plan, ComponentKeys keys, const MoreGrids& more);

// The pyramids of a side that a metric of features reads, each with its spline's order.
std::vector<std::pair<int, int>> featuresOf(const LevelPlan& level, const TermPlan& term, Side side);

}  // namespace warpix
