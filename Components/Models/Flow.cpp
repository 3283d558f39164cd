#include "Components/Models/Flow.h"

#include "Common/Compute/Frames.h"
#include "Components/Models/FlowLoops.h"

namespace warpix {
namespace {

math::FlowGrid flowGridOf(const Basis& basis) {
  const Matrix& toCells = basis.worldToBasis.linear;
  return {basis.grid, toMatrix3(toCells), toMatrix3(inverseOf(toCells)), std::ssize(basis.start),
          static_cast<float>(determinantOf(toCells))};
}

}  // namespace

Flow::Flow(Backend& backend, const Basis& basis, const FlowRule& rule, Buffer nodes)
    : backend_(backend),
      leastDeterminant_(rule.leastDeterminant),
      nodes_(std::move(nodes)),
      step_(backend.zeros(nodes_.size())),
      composed_(backend.allocate(nodes_.size())) {
  const Taps taps = sampledGaussianTaps(rule.smoothing);
  loops_ = (backend.queue() != nullptr ? makeDeviceFlowLoops : makeNativeFlowLoops)(
      backend, {static_cast<int>(basis.parameterCount / std::ssize(basis.start)), flowGridOf(basis),
                taps.empty() ? Taps{1} : taps, nodes_, step_, composed_});
}

void Flow::advance() {
  // Easing starts well above the limit, so that little is left for the end of the level.
  constexpr float margin = 0.1F;
  loops_->compose();
  loops_->ease(leastDeterminant_ + margin * (1 - leastDeterminant_));
}

void Flow::removeFolds() {
  const auto easeAny = [&](float leastDeterminant) {
    backend_.copy(nodes_, composed_);
    return loops_->easeAny(leastDeterminant);
  };
  // Easing all cells must end, as it leads to a translation.
  constexpr int localRounds = 100;
  for (int round = 0; easeAny(leastDeterminant_); ++round) {
    if (round >= localRounds) easeAny(INFINITY);
  }
}

}  // namespace warpix
