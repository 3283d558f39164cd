#include "Components/Models/Flow.h"

#include "Common/Compute/Frames.h"
#include "Common/Compute/GridRows.h"

namespace warpix {
namespace {

using math::float4;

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
      dimension_(static_cast<int>(basis.parameterCount / std::ssize(basis.start))),
      leastDeterminant_(rule.leastDeterminant),
      grid_(flowGridOf(basis)),
      nodes_(std::move(nodes)),
      step_(backend.zeros(nodes_.size())),
      composed_(backend.allocate(nodes_.size())),
      isTight_(backend.allocate(grid_.nodeCount)),
      kernel_(backend, programWith({"Components/Models/Flow.cl"}, {{"DIM", dimension_}})) {
  const math::int4 size = basis.grid.layout.size;
  update_ = Planes{{size[0], size[1], size[2], 1, 1}, dimension_}.another(backend);
  std::fill_n(smoothing_.begin(), dimension_, sampledGaussianTaps(rule.smoothing));
}

template <int pass>
void Flow::run(float leastDeterminant) {
  grid_.leastDeterminant = leastDeterminant;
  if (kernel_) {
    kernel_.set("pass"_arg = pass, "grid"_arg = grid_, "nodes"_arg = nodes_, "step"_arg = step_,
                "update"_arg = update_.values, "composed"_arg = composed_, "isTight"_arg = isTight_);
    return kernel_.launchItems(grid_.nodeCount);
  }
  const math::FlowData data{nodes_.host<float4>(), step_.host<float4>(), update_.values.host<float>(),
                            composed_.host<float4>(), isTight_.host<uint8_t>()};
  const math::int4 size = grid_.nodes.layout.size;
  forEachGridRow(dimension_, size, [&](auto dim, int64_t /*row*/, math::int4 first) {
    forEachInRow(size, first, [dim, grid = grid_, data](math::int4 node) {
      math::runFlowPass(&grid, &data, dim, pass, node);
    });
  });
}

void Flow::advance() {
  // Easing starts well above the limit, so that little is left for the end of the level.
  constexpr float margin = 0.1F;
  run<math::TurnStep>();
  convolve(backend_, update_, smoothing_, Border::Repeat);
  run<math::ComposeUpdate>();
  run<math::MarkTightCells>(leastDeterminant_ + margin * (1 - leastDeterminant_));
  run<math::EaseTightCells>();
}

void Flow::removeFolds() {
  // Easing all cells must end, as it leads to a translation.
  constexpr int localRounds = 100;
  for (int round = 0;; ++round) {
    backend_.copy(nodes_, composed_);
    run<math::MarkTightCells>(leastDeterminant_);
    if (std::ranges::count(backend_.download<uint8_t>(isTight_, grid_.nodeCount), 1) == 0) return;
    if (round >= localRounds) run<math::MarkTightCells>(INFINITY);
    run<math::EaseTightCells>();
  }
}

}  // namespace warpix
