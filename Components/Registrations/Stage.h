#pragma once

#include "Components/Pyramids/ImageStores.h"
#include "Components/Quality/StageJudge.h"
#include "Jobs/Register/StageFiles.h"

namespace warpix {

// Optimises a stage's transform, level by level, on one back end. It starts from what the host has,
// so it can be run again after a device has given up. Writes the intermediate files, not the final ones.
OptimisedStage optimiseStage(Backend& backend, const StageFiles& files, ImageStores& images,
                             bool isLastStage);

}  // namespace warpix
