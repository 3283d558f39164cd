#pragma once

#include "Components/Pyramids/ImageStores.h"
#include "Components/Quality/StageJudge.h"
#include "Components/Registrations/Observer.h"

namespace warpix {

// Optimises a stage's transform, level by level, on one back end, and fills in the record that the stage
// refers to. It starts from what the host has, so it can be run again after a device has given up.
// The log hears its progress, from 0 to 1.
OptimisedStage optimiseStage(Backend& backend, const RunningStage& stage, StageRecord& record,
                             ImageStores& images, Observer& observer, Log& log);

}  // namespace warpix
