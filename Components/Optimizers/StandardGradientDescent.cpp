#include "Components/Optimizers/Optimizer.h"
#include "Components/Optimizers/StepLength.h"

namespace warpix {

Optimizer standardGradientDescent(const ComponentKeys& keys) {
  math::StepRule rule{};
  readGain(keys, rule);
  rule.timeStep = 1;
  Optimizer optimizer(keys);
  optimizer.chooseRule = [rule](const LevelProblem& /*problem*/) { return rule; };
  return optimizer;
}

}  // namespace warpix
