#pragma once

#include "Components/Models/TransformModel.h"

namespace warpix {

// A SplineKernelTransform that is placed on pairs of points. The back ends have no basis for its targets, so
// it takes no iterations, and its levels measure the start of the stage.
std::unique_ptr<TransformModel> makeLandmarkModel(const ComponentKeys& keys);

}  // namespace warpix
