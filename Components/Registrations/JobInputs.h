#pragma once

#include "Components/Registrations/RegistrationJob.h"
#include "Components/Transforms/StageInputs.h"

namespace warpix {

struct JobHeaders {
  Geometry fixed, moving;
};

// Checks that the images can be registered, without reading their pixels.
JobHeaders readJobHeaders(const RegistrationJob& job);

// Reads the images, masks and initial transform side by side.
StageInputs readJobInputs(const RegistrationJob& job, int dimension, bool usesDirectionCosines, Log& log);

}  // namespace warpix
