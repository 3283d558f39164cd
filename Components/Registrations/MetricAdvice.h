#pragma once

#include <string>

#include "Components/Metrics/TermMath.h"
#include "Components/Models/StageInputs.h"

namespace warpix {

// Why a metric could not be evaluated, and what the user can do about it.
std::string adviceOn(const math::TermResult& result, const StageInputs& inputs, bool hasStepped);

}  // namespace warpix
