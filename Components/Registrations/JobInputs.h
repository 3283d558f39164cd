#pragma once

#include "Components/Registrations/StagePlan.h"
#include "Jobs/Register/RegistrationJob.h"
#include "Jobs/TransformFiles/TransformFile.h"

namespace warpix {

struct JobHeaders {
  Geometry fixed, moving;
  MoreGrids more{};
};

// Checks that the images can be registered, without reading their pixels.
JobHeaders readJobHeaders(const RegistrationJob& job, Log& log);

// Empty if the job has none.
StoredTransform readInitialTransform(const RegistrationJob& job, int dimension, bool usesDirectionCosines,
                                     Log& log);

// Reads the images, masks and points.
StageInputs readJobInputs(const RegistrationJob& job, bool usesDirectionCosines, Log& log);

// Adds the images that the plan's metrics name.
void readNamedImages(const StagePlan& plan, bool usesDirectionCosines, StageInputs& inputs);

}  // namespace warpix
