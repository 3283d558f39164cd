#pragma once

#include "Components/Registrations/StagePlan.h"

namespace warpix {

// The size of a stage, as JobSize.h counts it.
double coreSecondsOf(const StagePlan& plan, const Geometry& fixed, const Geometry& moving);

}  // namespace warpix
