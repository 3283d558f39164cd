#pragma once

// Stages on large images read them at a coarser voxel size.

#include "Components/Registrations/Inputs.h"

namespace warpix {

// The inputs as the stages see them, with nothing read yet; the same, unless the stages have an
// OverviewVoxelSize. Throws Error if they differ in that.
Inputs overviewOf(const Inputs& inputs, std::span<const ParameterMap> stages, bool usesDirectionCosines,
                  Log& log);

}  // namespace warpix
