#include "Components/Models/Flow.h"

#include "Common/Compute/Frames.h"
#include "Components/Models/FlowLoops.h"
#include "Components/Transforms/DeviceChain.h"

namespace warpix {
namespace {

math::FlowGrid flowGridOf(const Basis& basis) {
  const Matrix& toCells = basis.worldToBasis.linear;
  return {basis.grid,
          toMatrix3(toCells),
          toMatrix3(inverseOf(toCells)),
          std::ssize(basis.start),
          static_cast<float>(determinantOf(toCells)),
          0};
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

bool Flow::ease(float leastDeterminant) {
  backend_.copy(nodes_, composed_);
  return loops_->easeAny(leastDeterminant);
}

void Flow::removeFolds() {
  // Easing all cells must end, as it leads to a translation.
  constexpr int localRounds = 100;
  for (int round = 0; ease(leastDeterminant_); ++round) {
    if (round >= localRounds) ease(INFINITY);
  }
}

Basis fieldBasis(const Geometry& grid, Parameters nodes, const FlowRule& rule) {
  return {.order = 1,
          .worldToBasis = worldToIndex(grid),
          .grid = nodeGridOf(grid, 1),
          .start = std::move(nodes),
          .parameterCount = grid.voxelCount() * grid.dimension,
          .flow = rule};
}

Parameters easedNodes(const Basis& field, int rounds) {
  const Buffer nodes = nativeBackend().upload(field.start);
  Flow flow(nativeBackend(), field, field.flow.value(), nodes);
  while (rounds > 0 && flow.ease(field.flow->leastDeterminant)) --rounds;
  return nativeBackend().download<math::float4>(nodes, field.start.size());
}

}  // namespace warpix
