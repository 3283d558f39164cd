#pragma once

#include "Components/Registrations/StagePlan.h"

namespace warpix {

struct GivenInputs {
  bool hasFixedMask = false;
  bool hasPointSets = false;  // both of them
};

// Throws if the stage needs an input that is not given. Logs where it goes on although elastix would stop,
// and which values it passes over.
void reviewStage(const StagePlan& plan, const Geometry& fixed, const GivenInputs& given, Log& log);

}  // namespace warpix
