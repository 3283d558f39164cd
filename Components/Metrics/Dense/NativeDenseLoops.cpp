// Threads take pieces of the planes, whose sums are merged in order, and whole rows of nodes.

#include <numeric>

#include "Common/Compute/GridRows.h"
#include "Common/Compute/Pack.h"
#include "Components/Metrics/Dense/DenseLoops.h"

namespace warpix {
namespace {

using math::float4;

constexpr int64_t pieceLength = 2048;

// For each column of voxels, the weighted sum of force times derivative over the rows that reach a row of
// nodes.
template <int dim, int width>
void sumRows(const DenseState& state, const math::Gathering& plan, math::int4 node, float4* columns) {
  using Floats = pack::Floats<width>;
  const math::Layout layout = state.settings.layout;
  const int64_t length = state.settings.planeLength;
  const math::VoxelBox box = math::voxelsOfNode(&plan, layout.size, node);
  struct Row {
    const float* forces;
    float weight;
  };
  std::array<Row, 4 * (math::WidestGatheredCell + 1) * (math::WidestGatheredCell + 1)> rows;
  int count = 0;
  for (int z = box.first[2]; z < box.end[2]; ++z) {
    for (int y = box.first[1]; y < box.end[1]; ++y) {
      rows[count] = {state.images.host<float>() + math::ForcePlane * length +
                         math::offsetOf(&layout, dim, math::int4{0, y, z}),
                     math::shareOfVoxel(&plan, 1, node[1], y) * math::shareOfVoxel(&plan, 2, node[2], z)};
      count += rows[count].weight > 0 ? 1 : 0;
    }
  }
  for (int x = 0; x < layout.size[0]; x += width) {
    pack::Points<width> sums = pack::zeros<width>();
    for (const Row& row : std::span(rows).first(count)) {
      const Floats force = pack::load<Floats>(row.forces + x) * row.weight;
      WX_UNROLL
      for (int axis = 0; axis < dim; ++axis)
        sums[axis] +=
            force * pack::load<Floats>(row.forces +
                                       (math::FirstDerivativePlane - math::ForcePlane + axis) * length + x);
    }
    pack::scatter(sums, [&](int i, float4 sum) { columns[x + i] = sum; });
  }
}

class NativeDenseLoops final : public DenseLoops {
 public:
  NativeDenseLoops(Backend& backend, DenseState& state) : state_(state) {
    state.partialCount = ceilDiv(state.settings.planeLength, pieceLength);
    state.partials = backend.allocate(state.partialCount * sizeof(math::PartialSum));
  }

  void warp(Fixed fixed) override { warpNatively(state_, fixed); }

  void run(int pass) override {
    const int64_t length = state_.settings.planeLength;
    parallelFor(state_.partialCount, 2, [&](int64_t begin, int64_t end) {
      for (int64_t piece = begin; piece < end; ++piece) {
        const math::DensePlanes planes{state_.images.host<float>(), state_.known.values.host<float>(),
                                       state_.work.values.host<float>(), length, piece * pieceLength};
        const float4 sums = state_.formulas.native(
            state_.settings, planes, std::min(planes.at + pieceLength, length), state_.setup.dimension, pass);
        if (pass >= math::Compare) state_.partials.host<math::PartialSum>()[piece] = math::partialOf(sums);
      }
    });
  }

  void gather(const math::Gathering& plan) override {
    const math::int4 size = plan.nodes.size, imageSize = state_.settings.layout.size;
    forEachGridRow(state_.setup.dimension, size, [&](auto dim, int64_t row, math::int4 first) {
      thread_local std::vector<float4> sums;
      sums.resize(roundUp(imageSize[0], pack::widest));
      float4* columns = sums.data();
      withPacks([&](auto width) { sumRows<dim, width>(state_, plan, first, columns); });
      float4* gradient =
          state_.buffers.gradientSums.host<float4>() + state_.buffers.firstNode + row * size[0];
      forEachInRow(size, first, [=](math::int4 node) {
        const math::VoxelBox box = math::voxelsOfNode(&plan, imageSize, node);
        float4 sum{};
        for (int x = box.first[0]; x < box.end[0]; ++x)
          sum += columns[x] * math::shareOfVoxel(&plan, 0, node[0], x);
        gradient[node[0]] += math::multiply(&plan.derivativeToSums, dim, sum);
      });
    });
  }

  void finish(int resultIndex, float unit) override {
    const auto* partials = state_.partials.host<math::PartialSum>();
    const math::PartialSum total =
        std::accumulate(partials, partials + state_.partialCount, math::emptyPartial(), math::mergePartials);
    math::TermResult& result = state_.buffers.results.host<math::TermResult>()[resultIndex];
    result =
        math::denseResult(&total, state_.setup.geometry.requiredShare, unit > 0 ? unit : result.gradientUnit);
  }

 private:
  const DenseState& state_;
};

}  // namespace

std::unique_ptr<DenseLoops> makeNativeDenseLoops(Backend& backend, DenseState& state) {
  return std::make_unique<NativeDenseLoops>(backend, state);
}

}  // namespace warpix
