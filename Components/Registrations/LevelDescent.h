#pragma once

// An optimizer at work on a level.

#include "Components/Optimizers/Descent.h"
#include "Components/Registrations/Level.h"

namespace warpix {

math::StepRule ruleOf(const Optimizer& optimizer, Level& level);
std::unique_ptr<Descent> startDescent(const Optimizer& optimizer, const math::StepRule& rule, Level& level);
// The iterations between two looks at the device.
int64_t batchOf(const CostFunction& cost);

// All the iterations, for a fit that no log follows. Gives parameters without folds. Throws UnusableMetric.
// `afterBatch` gets the number of iterations that are behind it.
Parameters descend(Level& level, const Optimizer& optimizer, const std::function<void(int)>& afterBatch);

}  // namespace warpix
