#pragma once

#include "Components/Registrations/StagePlan.h"

namespace warpix {

// Refuses, by its key, a setting that no job can mean: a number that float cannot hold, or a count that would
// take days or all memory. The plan must have read its keys.
void checkSettingLimits(const StagePlan& plan, const Geometry& fixed);

}  // namespace warpix
