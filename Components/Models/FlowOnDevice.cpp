// Enqueues the kernels of Flow.cl.

#include "Components/Filters/Convolution.h"
#include "Components/Filters/Planes.h"
#include "Components/Filters/TileMath.h"
#include "Components/Models/Flow.cl.h"
#include "Components/Models/Flow.h"
#include "Components/Models/FlowLoops.h"

namespace warpix {
namespace {

int64_t countOf(math::int4 size) { return int64_t{size[0]} * size[1] * size[2]; }

class DeviceFlowLoops final : public FlowLoops {
 public:
  DeviceFlowLoops(Backend& backend, FlowState state)
      : backend_(backend),
        state_(std::move(state)),
        size_(state_.grid.nodes.layout.size),
        updates_(Planes{{size_[0], size_[1], size_[2], 1, 1}, state_.dimension}.another(backend)),
        turn_(backend, Flow::program(state_.dimension)),
        compose_(backend, Flow::program(state_.dimension)),
        ease_(backend, Flow::program(state_.dimension)) {
    int radius = static_cast<int>(state_.smoothing.size()) - 1;
    if (stagedBytes(radius) >= backend.queue()->device().localMemory) {
      std::fill_n(wideSmoothing_.begin(), state_.dimension, std::exchange(state_.smoothing, {1}));
      radius = 0;
    }
    taps_ = backend.upload(state_.smoothing);
    turn_.set("grid"_arg = state_.grid, "nodes"_arg = state_.nodes, "steps"_arg = state_.step);
    compose_.set("grid"_arg = state_.grid, "radius"_arg = radius, "taps"_arg = taps_,
                 "nodes"_arg = state_.nodes, "composed"_arg = state_.composed,
                 "staged"_arg = opencl::LocalMemory{stagedBytes(radius)});
    ease_.set("grid"_arg = state_.grid, "composed"_arg = state_.composed, "nodes"_arg = state_.nodes);
  }

  void compose() override {
    turn_.set("updates"_arg = updates_.values).launchItems(state_.grid.nodeCount);
    convolve(backend_, updates_, wideSmoothing_, Border::Repeat);
    compose_.set("updates"_arg = updates_.values)
        .launchGroups(countOf(math::tilesOf(size_)), math::MaxWideGroup);
  }

  void ease(float leastDeterminant) override { launchEasing(leastDeterminant, {}); }

  bool easeAny(float leastDeterminant) override {
    const Buffer count = backend_.zeros(sizeof(int));
    launchEasing(leastDeterminant, count);
    return backend_.download<int>(count, 1).front() != 0;
  }

 private:
  static size_t stagedBytes(int radius) { return sizeof(math::float4) * math::stagedCountOf(radius); }

  void launchEasing(float leastDeterminant, const Buffer& count) {
    ease_.set("leastDeterminant"_arg = leastDeterminant, "easedCount"_arg = count)
        .launchGroups(countOf(math::easingGroupsOf(size_, state_.dimension)), math::MarkedCells);
  }

  Backend& backend_;
  FlowState state_;
  math::int4 size_;
  Planes updates_;
  SeparableTaps wideSmoothing_;  // none, unless a tile with its halo exceeds the local memory
  Buffer taps_;
  kernels::TurnSteps turn_;
  kernels::ComposeUpdates compose_;
  kernels::EaseCells ease_;
};

}  // namespace

opencl::ProgramSource Flow::program(int dimension) {
  return programWith({"Components/Models/Flow.cl"}, {{"DIM", dimension}});
}

std::unique_ptr<FlowLoops> makeDeviceFlowLoops(Backend& backend, const FlowState& state) {
  return std::make_unique<DeviceFlowLoops>(backend, state);
}

}  // namespace warpix
