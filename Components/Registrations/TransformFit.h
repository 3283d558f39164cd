#pragma once

#include "Components/Registrations/StagePlan.h"

namespace warpix {

// These throw Error if the stage's transform lacks what the component declares that it needs.
void checkTransformFor(const StagePlan& plan, const TermPlan& term);
void checkTransformFor(const StagePlan& plan, const Optimizer& optimizer);

}  // namespace warpix
