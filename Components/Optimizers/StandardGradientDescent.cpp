#include "Components/Optimizers/Optimizer.h"

namespace warpix {

Optimizer standardGradientDescent(const ComponentKeys& keys) {
  math::StepRule rule{};
  rule.a = static_cast<float>(keys.within("SP_a", 0.0));
  rule.offset = static_cast<float>(keys.within("SP_A", 0.0));
  rule.alpha = static_cast<float>(keys.within("SP_alpha", 0.0));
  rule.timeStep = 1;
  Optimizer optimizer(keys);
  optimizer.chooseRule = [rule](const LevelProblem& /*problem*/) { return rule; };
  return optimizer;
}

}  // namespace warpix
