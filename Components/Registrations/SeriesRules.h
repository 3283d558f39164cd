#pragma once

// Which stages treat their images as series, whose last axis is time, and what those can do.

#include "Components/Registrations/StagePlan.h"

namespace warpix {

// From the stage's own keys. Sets `plan.isSeries`, and throws Error for a component that cannot serve.
void planSeries(StagePlan& plan, const Geometry& fixed, const Geometry& moving, Log& log);

// The same with what precedes each stage. A stack or a cyclic B-spline makes all later stages series too.
void planSeriesChain(std::vector<StagePlan>& plans, const StageInputs& inputs, Log& log);

}  // namespace warpix
