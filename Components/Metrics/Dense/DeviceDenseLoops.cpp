// Enqueues the kernels of Dense.cl and NarrowCorrelation.cl.

#include "Common/Base/Parallel.h"
#include "Components/Filters/TileMath.h"
#include "Components/Metrics/Dense/Dense.cl.h"
#include "Components/Metrics/Dense/DenseLoops.h"
#include "Components/Metrics/Dense/NarrowCorrelation.cl.h"

namespace warpix {
namespace {

class DeviceDenseLoops final : public DenseLoops {
 public:
  DeviceDenseLoops(Backend& backend, DenseState& state)
      : state_(state),
        warp_(backend, program()),
        pass_(backend, program()),
        gather_(backend, program()),
        gatherMoments_(backend, program()),
        finish_(backend, program()),
        passGroups_(std::min<int64_t>(ceilDiv(state.settings.planeLength, 256), 2048)) {
    if (state.settings.narrowRadius > 0) {
      correlate_ = {backend, program()};
      const math::int4 tiles = math::tilesOf(state.settings.layout.size);
      tileCount_ = int64_t{tiles[0]} * tiles[1] * tiles[2];
    }
    state.partials = backend.allocate(std::max(passGroups_, tileCount_) * sizeof(math::PartialSum));
    if (state.isLinear()) moments_ = backend.allocate(passGroups_ * sizeof(math::LinearNodes));
  }

  void warp(Fixed fixed) override {
    const LevelSetup& setup = state_.setup;
    const math::DenseSettings& settings = state_.settings;
    const math::float4 scaling{settings.fixed.centre, settings.fixed.scale, settings.moving.centre,
                               settings.moving.scale};
    warp_.set(
        "loadsFixed"_arg = fixed == Fixed::ToBeLoaded, "isLinear"_arg = setup.basisOrder == math::LinearBasis,
        "setup"_arg = setup.geometry, "layout"_arg = settings.layout, "scaling"_arg = scaling,
        "planeLength"_arg = settings.planeLength, "fixed"_arg = setup.fixed, "moving"_arg = setup.moving,
        "fixedMask"_arg = setup.fixedMask, "movingMask"_arg = setup.movingMask, "links"_arg = setup.links,
        "linkNodes"_arg = setup.linkNodes, "parameters"_arg = state_.buffers.parameters,
        "images"_arg = state_.images);
    warp_.withWork(voxelCount(), setup.geometry.linkCount + 1, splineWork).launchItems(voxelCount());
  }

  void run(int pass) override {
    pass_.set("pass"_arg = pass, "settings"_arg = state_.settings, "images"_arg = state_.images,
              "known"_arg = state_.known.values, "work"_arg = state_.work.values,
              "partials"_arg = state_.partials);
    pass_.launchGroups(passGroups_);
    state_.partialCount = passGroups_;
  }

  void findKnown() override { runOnWindows(math::FinishKnown); }

  void correlate(Term::Wanted wanted) override {
    runOnWindows(math::Compare);
    state_.partialCount = tileCount_;
    if (wanted == Term::Wanted::ValueAndGradient) runOnWindows(math::FindForce);
  }

  void gather(int resultIndex) override {
    const TermBuffers& buffers = state_.buffers;
    const size_t group = gather_.groupSize();
    // Few nodes would wait for one row of voxels after another.
    const size_t alongZ = buffers.nodeCount < 50'000 ? 4 : 1;
    const auto cellWidth = static_cast<size_t>(std::lround(1 / state_.gathering.value().cellsPerVoxel[0]));
    const bool isWide = cellWidth >= 4;
    const auto team = static_cast<int>(std::min(isWide ? std::bit_floor(2 * cellWidth) : alongZ, group));
    finishing(gather_, resultIndex)
        .set("plan"_arg = state_.gathering.value(), "unit"_arg = state_.gatheredUnit,
             "settings"_arg = state_.settings, "nodeCount"_arg = static_cast<int>(buffers.nodeCount),
             "team"_arg = team, "isWide"_arg = isWide, "images"_arg = state_.images)
        .launchItems(group + buffers.nodeCount * team);
  }

  void gatherLinearly(int resultIndex) override {
    const int64_t groups = ceilDiv(passGroups_, 2);
    gatherMoments_
        .set("toBasis"_arg = state_.setup.geometry.toBasis, "settings"_arg = state_.settings,
             "voxelCount"_arg = voxelCount(), "images"_arg = state_.images, "moments"_arg = moments_)
        .launchGroups(groups);
    launchFinishing(resultIndex, 1, static_cast<int>(groups));
  }

  void finish(int resultIndex, float unit) override { launchFinishing(resultIndex, unit, 0); }

 private:
  int voxelCount() const {
    const math::int4 size = state_.settings.layout.size;
    return size[0] * size[1] * size[2];
  }

  opencl::ProgramSource program() const {
    return denseProgram(state_.formulas, state_.setup, state_.settings.narrowRadius > 0);
  }

  void runOnWindows(int pass) {
    correlate_
        .set("pass"_arg = pass, "settings"_arg = state_.settings, "images"_arg = state_.images,
             "known"_arg = state_.known.values, "work"_arg = state_.work.values,
             "partials"_arg = state_.partials,
             "staged"_arg = opencl::LocalMemory{sizeof(math::float4) *
                                                math::stagedCountOf(state_.settings.narrowRadius)})
        .launchGroups(tileCount_, math::MaxWideGroup);
  }

  template <class Kernel>
  Kernel& finishing(Kernel& kernel, int resultIndex) const {
    const TermBuffers& buffers = state_.buffers;
    return kernel.set("resultIndex"_arg = resultIndex,
                      "requiredShare"_arg = state_.setup.geometry.requiredShare,
                      "partialCount"_arg = static_cast<int>(state_.partialCount),
                      "partials"_arg = state_.partials, "results"_arg = buffers.results,
                      "gradient"_arg = buffers.gradientSums, "firstNode"_arg = buffers.firstNode);
  }

  void launchFinishing(int resultIndex, float unit, int momentCount) {
    finishing(finish_, resultIndex)
        .set("unit"_arg = unit, "momentCount"_arg = momentCount,
             "derivativeToWorld"_arg = state_.setup.geometry.derivativeToWorld, "moments"_arg = moments_,
             "parameters"_arg = state_.buffers.parameters)
        .launchGroups(1);
  }

  DenseState& state_;
  kernels::WarpDensely warp_;
  kernels::RunDensePass pass_;
  kernels::GatherForces gather_;
  kernels::GatherMoments gatherMoments_;
  kernels::FinishDensely finish_;
  kernels::RunOnWindows correlate_;
  int64_t passGroups_, tileCount_ = 0;
  Buffer moments_;
};

}  // namespace

opencl::ProgramSource denseProgram(const DenseFormulas& formulas, const LevelSetup& setup, bool isNarrow) {
  std::vector<std::string> files{formulas.header, "Components/Metrics/Dense/Dense.cl"};
  if (isNarrow) files.emplace_back("Components/Metrics/Dense/NarrowCorrelation.cl");
  return programWith(files, {{"DIM", setup.dimension},
                             {"GRID_ORDER", setup.basisOrder == math::LinearBasis ? 1 : setup.basisOrder},
                             {"PARAMETRISATION", setup.geometry.parametrisation},
                             {"MOVING_ORDER", setup.movingOrder},
                             {"HAS_LINKS", setup.geometry.linkCount > 0}});
}

std::unique_ptr<DenseLoops> makeDeviceDenseLoops(Backend& backend, DenseState& state) {
  return std::make_unique<DeviceDenseLoops>(backend, state);
}

}  // namespace warpix
