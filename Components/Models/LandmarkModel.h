#pragma once

#include "Components/Models/TransformModel.h"

namespace warpix {

// A SplineKernelTransform through the fixed points. Its parameters are their targets, which start at the
// moving points, or else where they are.
std::unique_ptr<TransformModel> makeLandmarkModel(const ComponentKeys& keys);

}  // namespace warpix
