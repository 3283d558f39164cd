#pragma once

// The diagonal preconditioner of Qiao et al. 2019: for each parameter, the factor of its gradient in a step.

#include "Components/Optimizers/Optimizer.h"

namespace warpix {

struct PreconditionerKeys {
  double stepLength;
  float ownShare, conditionNumber;  // RegularizationKappa and ConditionNumber
  bool isJacobi;
  int64_t gradientSamples, jacobianPoints;  // 0: by the number of parameters
};

struct Preconditioner {
  Parameters factors;  // 0 in the unused lanes
  double maxJJ;        // see JacobianStatistics
};

// The basis and the stepper must have scales of 1, and 0 in the unused lanes. Leaves the stepper at the
// start.
Preconditioner estimatePreconditioner(const PreconditionerKeys& keys, const LevelProblem& problem);

}  // namespace warpix
