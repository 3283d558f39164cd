#pragma once

#include "Components/Transforms/InitialPose.h"

namespace warpix {

// A positive scale per parameter, in elastix's order. A step divides the gradient by it.
std::vector<double> parameterScales(LinearKind kind, const ParameterMap& keys, const StageInputs& inputs,
                                    const Pose& pose);

}  // namespace warpix
