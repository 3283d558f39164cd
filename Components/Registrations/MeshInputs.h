#pragma once

#include "Components/Registrations/Inputs.h"

namespace warpix {

// Gives `loaded` the meshes and shape models that the plan's metrics name, and no others. Throws Error.
void loadMeshes(const Inputs& inputs, const StagePlan& plan, StageInputs& loaded, Log& log);

// Whether a shape of the plan is the fixed points.
bool takesShapeFromPoints(const StagePlan& plan);

}  // namespace warpix
