#pragma once

// The choice between two fits of a grid, part by part. The images of a finer level decide: neither fit has
// seen their detail, so a match by chance earns nothing.

#include "Components/Registrations/Level.h"

namespace warpix {

struct RivalryOutcome {
  Parameters nodes;
  double takenShare = 0;  // of the nodes, from the rival
  double lead = 0;        // from 0 to 1: how far the images have shown that they need the rival
};

// `judge` has a StageVariant::Judge for its plan, and `basis` starts from the stage's own fit.
RivalryOutcome chooseBetween(const Basis& basis, const Parameters& rival, const StageContext& judge,
                             int level);

}  // namespace warpix
