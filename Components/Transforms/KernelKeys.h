#pragma once

// The keys that a stage and a transform file of a SplineKernelTransform share. Both functions throw Error.

#include "Common/Parameters/ParameterMap.h"
#include "Components/Transforms/SplineKernelTransform.h"

namespace warpix {

SplineKernel readKernel(const ParameterMap& keys, const std::string& type, int dimension);

// Rejects the key if the spline's dense system is too large to solve, with this many matrices of its size.
void checkEquations(const ParameterMap& keys, const char* key, const SplineKernel& kernel, int64_t landmarks,
                    int dimension, int matrices = 2);

}  // namespace warpix
