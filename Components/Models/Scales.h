#pragma once

#include "Components/Models/InitialPose.h"

namespace warpix {

// A positive scale per parameter, in elastix's order. A step divides the gradient by it.
std::vector<double> parameterScales(LinearKind kind, const ParameterMap& keys, const StageInputs& inputs,
                                    const Pose& pose);

// The same for a parametrisation of FormMath.h.
std::vector<double> formScales(int parametrisation, const ParameterMap& keys, const StageInputs& inputs,
                               const Pose& pose);

// The same for the weights of a combination. Nothing is given where the keys ask for the estimate.
std::optional<std::vector<double>> givenWeightScales(const ParameterMap& keys, size_t count);
std::vector<double> estimatedWeightScales(const StageInputs& inputs, bool normalises);

// The same for all frames of a stack in turn. `frame` holds one of them.
std::vector<double> stackScales(LinearKind kind, const ParameterMap& keys, const StageInputs& frame,
                                const Vector& centre, int64_t frames);

}  // namespace warpix
