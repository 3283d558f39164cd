// Enqueues the kernels of Dense.cl.

#include "Common/Base/Parallel.h"
#include "Components/Metrics/Dense/Dense.cl.h"
#include "Components/Metrics/Dense/DenseLoops.h"

namespace warpix {
namespace {

class DeviceDenseLoops final : public DenseLoops {
 public:
  DeviceDenseLoops(Backend& backend, DenseState& state)
      : state_(state),
        warp_(backend, program()),
        pass_(backend, program()),
        gather_(backend, program()),
        finish_(backend, program()) {
    state.partialCount = std::min<int64_t>(ceilDiv(state.settings.planeLength, 256), 2048);
    state.partials = backend.allocate(state.partialCount * sizeof(math::PartialSum));
  }

  void warp(Fixed fixed) override {
    const LevelSetup& setup = state_.setup;
    const math::int4 size = state_.settings.layout.size;
    const int voxels = size[0] * size[1] * size[2];
    warp_.set("loadsFixed"_arg = fixed == Fixed::ToBeLoaded, "setup"_arg = setup.geometry,
              "settings"_arg = state_.settings, "voxelCount"_arg = voxels, "fixed"_arg = setup.fixed,
              "moving"_arg = setup.moving, "fixedMask"_arg = setup.fixedMask,
              "movingMask"_arg = setup.movingMask, "links"_arg = setup.links,
              "linkNodes"_arg = setup.linkNodes, "parameters"_arg = state_.buffers.parameters,
              "images"_arg = state_.images);
    warp_.launchItems(voxels);
  }

  void run(int pass) override {
    pass_.set("pass"_arg = pass, "settings"_arg = state_.settings, "images"_arg = state_.images,
              "known"_arg = state_.known.values, "work"_arg = state_.work.values,
              "partials"_arg = state_.partials);
    pass_.launchGroups(state_.partialCount);
  }

  void gather(const math::Gathering& plan) override {
    const TermBuffers& buffers = state_.buffers;
    gather_.set("plan"_arg = plan, "settings"_arg = state_.settings,
                "nodeCount"_arg = static_cast<int>(buffers.nodeCount), "images"_arg = state_.images,
                "gradient"_arg = buffers.gradientSums, "firstNode"_arg = buffers.firstNode);
    gather_.launchItems(buffers.nodeCount);
  }

  void finish(int resultIndex, float unit) override {
    finish_.set("resultIndex"_arg = resultIndex, "unit"_arg = unit,
                "requiredShare"_arg = state_.setup.geometry.requiredShare,
                "partialCount"_arg = static_cast<int>(state_.partialCount), "partials"_arg = state_.partials,
                "results"_arg = state_.buffers.results);
    finish_.launchGroups(1);
  }

 private:
  opencl::ProgramSource program() const {
    const LevelSetup& setup = state_.setup;
    return programWith({state_.formulas.header, "Components/Metrics/Dense/Dense.cl"},
                       {{"DIM", setup.dimension},
                        {"BASIS_ORDER", setup.basisOrder},
                        {"MOVING_ORDER", setup.movingOrder},
                        {"HAS_LINKS", setup.geometry.linkCount > 0}});
  }

  const DenseState& state_;
  kernels::WarpDensely warp_;
  kernels::RunDensePass pass_;
  kernels::GatherForces gather_;
  kernels::FinishDensely finish_;
};

}  // namespace

std::unique_ptr<DenseLoops> makeDeviceDenseLoops(Backend& backend, DenseState& state) {
  return std::make_unique<DeviceDenseLoops>(backend, state);
}

}  // namespace warpix
