// The loops around RigidityMath.h. Neither takes samples.

#include "Components/Metrics/RigidityTerm.h"

#include <numeric>

#include "Common/Compute/GridRows.h"
#include "Components/Metrics/Rigidity.cl.h"

namespace warpix {
namespace {

using math::float4;

size_t forceBytes(const TermBuffers& buffers) {
  return buffers.nodeCount * math::ForcesPerNode * sizeof(float4);
}

// Threads take whole rows of nodes, whose sums are merged in order.
class NativeRigidityTerm final : public Term {
 public:
  NativeRigidityTerm(Backend& backend, RigiditySetup setup, TermBuffers buffers)
      : setup_(std::move(setup)),
        buffers_(std::move(buffers)),
        size_(setup_.settings.grid.layout.size),
        forces_(backend.zeros(forceBytes(buffers_))),
        sums_(buffers_.nodeCount / size_[0]),
        squares_(sums_.size()) {}

  void evaluate(const math::SampleSet& /*samples*/, int resultIndex, Wanted wanted) override {
    forEachGridRow(setup_.dimension, size_, [&](auto dim, int64_t row, math::int4 /*first*/) {
      if (mayBeRigid(row)) sums_[row] = measure<dim>(row);
    });
    math::RigiditySums total{};
    for (const math::RigiditySums& own : sums_) total = math::addRigiditySums(total, own);
    if (wanted == Wanted::ValueAndGradient) {
      const float4 factors = math::gradientFactors(&setup_.settings, &total);
      forEachGridRow(setup_.dimension, size_, [&](auto dim, int64_t row, math::int4 /*first*/) {
        squares_[row] = hasForce(row) ? gather<dim>(row, factors) : float4{};
      });
    }
    const float4 squares = std::accumulate(squares_.begin(), squares_.end(), float4{});
    buffers_.results.host<math::TermResult>()[resultIndex] =
        math::rigidityResult(&setup_.settings, &total, squares, 1);
  }

 private:
  math::int4 firstNodeOf(int64_t row) const { return math::voxelAt(size_, row * size_[0]); }

  // Rigid tissue is often a small part of the image, so these two spare most rows.
  bool mayBeRigid(int64_t row) const {
    const float* rigidity = setup_.fixedRigidity.host<float>() + row * size_[0];
    return setup_.movingRigidity ||
           std::any_of(rigidity, rigidity + size_[0], [](float value) { return value != 0; });
  }

  bool hasForce(int64_t row) const {
    std::array<int64_t, 9> starts{};
    math::rowsAround(&setup_.settings.grid.layout, setup_.dimension, firstNodeOf(row), starts.data());
    return std::ranges::any_of(
        starts, [&](int64_t start) { return math::sumOfLanes(sums_[start / size_[0]].forceSizes, 3) != 0; });
  }

  template <int dim>
  math::RigiditySums measure(int64_t row) const {
    math::RigiditySums sums;
    withFastInstructions([&] {
      const math::RigiditySettings settings = setup_.settings;
      const math::RigidityData data{buffers_.parameters.host<float4>(), setup_.fixedRigidity.host<float>(),
                                    setup_.movingRigidity.host<float>(), forces_.host<float4>()};
      sums = math::measureRun(&settings, &data, dim, firstNodeOf(row), size_[0]);
    });
    return sums;
  }

  template <int dim>
  float4 gather(int64_t row, float4 factors) const {
    float4 squares;
    withFastInstructions([&] {
      const math::RigiditySettings settings = setup_.settings;
      squares = math::gatherRun(&settings, forces_.host<float4>(), dim, firstNodeOf(row), size_[0], factors,
                                1, buffers_.gradientSums.host<float4>() + buffers_.firstNode);
    });
    return squares;
  }

  RigiditySetup setup_;
  TermBuffers buffers_;
  math::int4 size_;
  Buffer forces_;
  std::vector<math::RigiditySums> sums_;  // per row
  std::vector<float4> squares_;
};

class DeviceRigidityTerm final : public Term {
 public:
  DeviceRigidityTerm(Backend& backend, RigiditySetup setup, TermBuffers buffers)
      : setup_(std::move(setup)),
        buffers_(std::move(buffers)),
        measure_(backend, rigidityProgram(setup_.dimension)),
        gather_(backend, rigidityProgram(setup_.dimension)),
        finish_(backend, rigidityProgram(setup_.dimension)),
        groupSize_(measure_.groupSize(gather_.groupSize(finish_.groupSize()))),
        groups_(std::min<int64_t>(ceilDiv(buffers_.nodeCount, static_cast<int64_t>(groupSize_)), 1024)),
        forces_(backend.allocate(forceBytes(buffers_))),
        sums_(backend.allocate(groups_ * sizeof(math::RigiditySums))),
        squares_(backend.zeros(groups_ * sizeof(float4))) {
    const auto nodes = static_cast<int>(buffers_.nodeCount);
    measure_.set("settings"_arg = setup_.settings, "nodeCount"_arg = nodes, "nodes"_arg = buffers_.parameters,
                 "fixedRigidity"_arg = setup_.fixedRigidity, "movingRigidity"_arg = setup_.movingRigidity,
                 "forces"_arg = forces_, "sums"_arg = sums_);
    gather_.set("settings"_arg = setup_.settings, "nodeCount"_arg = nodes, "forces"_arg = forces_,
                "sums"_arg = sums_, "gradient"_arg = buffers_.gradientSums,
                "firstNode"_arg = buffers_.firstNode, "squares"_arg = squares_);
    finish_.set("settings"_arg = setup_.settings, "groups"_arg = static_cast<int>(groups_),
                "sums"_arg = sums_, "squares"_arg = squares_, "results"_arg = buffers_.results);
  }

  void evaluate(const math::SampleSet& /*samples*/, int resultIndex, Wanted wanted) override {
    measure_.launchGroups(groups_, groupSize_);
    if (wanted == Wanted::ValueAndGradient) gather_.launchGroups(groups_, groupSize_);
    finish_.set("resultIndex"_arg = resultIndex).launchGroups(1, groupSize_);
  }

 private:
  RigiditySetup setup_;
  TermBuffers buffers_;
  kernels::MeasureRigidity measure_;
  kernels::GatherRigidity gather_;
  kernels::FinishRigidity finish_;
  size_t groupSize_, groups_;
  Buffer forces_, sums_, squares_;
};

}  // namespace

opencl::ProgramSource rigidityProgram(int dimension) {
  return programWith({"Components/Metrics/Rigidity.cl"}, {{"DIM", dimension}});
}

std::unique_ptr<Term> makeRigidityTerm(Backend& backend, const RigiditySetup& setup,
                                       const TermBuffers& buffers) {
  if (backend.queue() != nullptr) return std::make_unique<DeviceRigidityTerm>(backend, setup, buffers);
  return std::make_unique<NativeRigidityTerm>(backend, setup, buffers);
}

}  // namespace warpix
