#pragma once

// What presets take from the images' grids.

#include "Common/Parameters/ParameterMap.h"
#include "warpix/Geometry.h"

namespace warpix {

void fitBSplineStage(ParameterMap& stage, const Geometry& fixed);

// The two stages of the preset "accurate".
void fitAccurateStages(ParameterMap& affine, ParameterMap& deformable, const Geometry& fixed,
                       const Geometry& moving);

}  // namespace warpix
