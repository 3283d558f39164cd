// Enqueues the kernels of Dense.cl.

#include "Common/Base/Parallel.h"
#include "Common/Compute/Launch.h"
#include "Components/Metrics/Dense/DenseLoops.h"

namespace warpix {
namespace {

class DeviceDenseLoops final : public DenseLoops {
 public:
  DeviceDenseLoops(Backend& backend, DenseState& state)
      : queue_(*backend.queue()),
        state_(state),
        warp_(kernel("warpDensely")),
        pass_(kernel("runDensePass")),
        gather_(kernel("gatherForces")),
        finish_(kernel("finishDensely")) {
    state.partialCount = std::min<int64_t>(ceilDiv(state.settings.planeLength, 256), 2048);
    state.partials = backend.allocate(state.partialCount * sizeof(math::PartialSum));
  }

  void warp(Fixed fixed) override {
    const LevelSetup& setup = state_.setup;
    const math::int4 size = state_.settings.layout.size;
    const int voxels = size[0] * size[1] * size[2];
    warp_.bind(fixed == Fixed::ToBeLoaded ? 1 : 0, setup.geometry, state_.settings, voxels, setup.fixed,
               setup.moving, setup.fixedMask, setup.movingMask, setup.links, setup.linkNodes,
               state_.buffers.parameters, state_.images);
    launchItems(queue_, warp_, voxels);
  }

  void run(int pass) override {
    pass_.bind(pass, state_.settings, state_.images, state_.known.values, state_.work.values,
               state_.partials);
    launchGroups(queue_, pass_, state_.partialCount);
  }

  void gather(const math::Gathering& plan) override {
    const TermBuffers& buffers = state_.buffers;
    gather_.bind(plan, state_.settings, static_cast<int>(buffers.nodeCount), state_.images,
                 buffers.gradientSums, buffers.firstNode);
    launchItems(queue_, gather_, buffers.nodeCount);
  }

  void finish(int resultIndex, float unit) override {
    finish_.bind(resultIndex, unit, state_.setup.geometry.requiredShare,
                 static_cast<int>(state_.partialCount), state_.partials, state_.buffers.results);
    launchGroups(queue_, finish_, 1);
  }

 private:
  opencl::Kernel kernel(const char* name) const {
    const LevelSetup& setup = state_.setup;
    return kernelOf(queue_,
                    {.files = {state_.formulas.header, "Components/Metrics/Dense/Dense.cl"},
                     .defines = {{"DIM", std::to_string(setup.dimension)},
                                 {"BASIS_ORDER", std::to_string(setup.basisOrder)},
                                 {"MOVING_ORDER", std::to_string(setup.movingOrder)},
                                 {"HAS_LINKS", setup.geometry.linkCount > 0 ? "1" : "0"}}},
                    name);
  }

  opencl::Queue& queue_;
  const DenseState& state_;
  opencl::Kernel warp_, pass_, gather_, finish_;
};

}  // namespace

std::unique_ptr<DenseLoops> makeDeviceDenseLoops(Backend& backend, DenseState& state) {
  return std::make_unique<DeviceDenseLoops>(backend, state);
}

}  // namespace warpix
