// Threads take pieces of the planes, whose sums are merged in order, and whole rows of nodes.

#include <numeric>

#include "Common/Base/HostMemory.h"
#include "Common/Compute/GridRows.h"
#include "Components/Metrics/Dense/AlignedWarp.h"
#include "Components/Metrics/NativeBlocks.h"

namespace warpix {
namespace {

using math::float4;

constexpr int64_t pieceLength = 2048;

// Sums force times derivative along z and then along y, for one row of nodes after another. Those share rows
// of voxels, so the sums along z are kept.
class RowSums {
 public:
  RowSums(const DenseState& state, const math::Gathering& plan)
      : state_(state),
        plan_(plan),
        pitch_(roundUp(state.settings.layout.size[0], pack::widest)),
        memory_(allocateHost(sizeof(float) * pitch_ * (4 + 3 * mostLines))) {}

  // One for each column of voxels.
  template <int dim, int width>
  const float4* sumsFor(math::int4 node) {
    const math::VoxelBox box = math::voxelsOfNode(&plan_, state_.settings.layout.size, node);
    if (node[2] != slice_) {
      slice_ = node[2];
      nextRow_ = 0;
    }
    for (nextRow_ = std::max(nextRow_, box.first[1]); nextRow_ < box.end[1]; ++nextRow_)
      sumSlices<dim, width>(box, nextRow_);
    Lines lines;
    const int count = aim(lines, 1, node[1], box, [&](int y) { return kept(y); });
    auto* columns = reinterpret_cast<float4*>(memory_.get());
    for (int64_t x = 0, pitch = pitch_; x < pitch; x += width) {
      pack::Points<width> sums = pack::zeros<width>();
      for (const Line& line : std::span(lines).first(count)) {
        WX_UNROLL
        for (int axis = 0; axis < dim; ++axis)
          sums[axis] += pack::load<pack::Floats<width>>(line.start + axis * pitch + x) * line.weight;
      }
      pack::scatter(sums, [&](int i, float4 sum) { columns[x + i] = sum; });
    }
    return columns;
  }

 private:
  static constexpr int mostLines = 2 * (math::WidestGatheredCell + 1);

  struct Line {
    const float* start;
    float weight;
  };
  using Lines = std::array<Line, mostLines>;

  float* kept(int y) const {
    return reinterpret_cast<float*>(memory_.get()) + pitch_ * (4 + 3 * (y % ringRows_));
  }

  // Returns how many lines count.
  int aim(Lines& lines, int axis, int node, math::VoxelBox box, const auto& lineAt) const {
    int count = 0;
    for (int voxel = box.first[axis]; voxel < box.end[axis]; ++voxel) {
      lines[count] = {lineAt(voxel), math::shareOfVoxel(&plan_, axis, node, voxel)};
      count += lines[count].weight > 0 ? 1 : 0;
    }
    return count;
  }

  template <int dim, int width>
  void sumSlices(math::VoxelBox box, int y) const {
    using Floats = pack::Floats<width>;
    const math::Layout layout = state_.settings.layout;
    const int64_t length = state_.settings.planeLength;
    Lines lines;
    const int count = aim(lines, 2, slice_, box, [&](int z) {
      return state_.images.host<float>() + math::ForcePlane * length +
             math::offsetOf(&layout, dim, math::int4{0, y, z});
    });
    float* target = kept(y);
    for (int64_t x = 0, pitch = pitch_; x < pitch; x += width) {
      pack::Points<width> sums = pack::zeros<width>();
      for (const Line& line : std::span(lines).first(count)) {
        const Floats force = pack::load<Floats>(line.start + x) * line.weight;
        const float* derivatives = line.start + x + (math::FirstDerivativePlane - math::ForcePlane) * length;
        WX_UNROLL
        for (int axis = 0; axis < dim; ++axis)
          sums[axis] += force * pack::load<Floats>(derivatives + axis * length);
      }
      WX_UNROLL
      for (int axis = 0; axis < dim; ++axis) pack::store(target + axis * pitch + x, sums[axis]);
    }
  }

  const DenseState& state_;
  const math::Gathering& plan_;
  int64_t pitch_;
  int ringRows_ = std::min(static_cast<int>(2 / plan_.cellsPerVoxel[1]) + 2, mostLines);
  std::shared_ptr<std::byte> memory_;  // the columns' sums, and a ring of rows
  int slice_ = -1, nextRow_ = 0;
};

// For each column of nodes: its first voxel, and the shares of an even number of voxels from there on.
struct ColumnShares {
  int taps = 0;
  std::vector<int> first;
  std::vector<float> shares;
};

ColumnShares columnSharesOf(const math::Gathering& plan, math::int4 imageSize) {
  ColumnShares columns;
  for (int x = 0; x < plan.nodes.size[0]; ++x) {
    const math::VoxelBox box = math::voxelsOfNode(&plan, imageSize, math::int4{x});
    columns.taps = std::max(columns.taps, box.end[0] - box.first[0]);
    columns.first.push_back(box.first[0]);
  }
  columns.taps += columns.taps % 2;
  for (int x = 0; x < plan.nodes.size[0]; ++x) {
    columns.first[x] = std::min(columns.first[x], static_cast<int>(roundUp(imageSize[0], 2)) - columns.taps);
    for (int tap = 0; tap < columns.taps; ++tap)
      columns.shares.push_back(math::shareOfVoxel(&plan, 0, x, columns.first[x] + tap));
  }
  return columns;
}

template <int dim, int width>
math::LinearNodes momentsOfRow(const DenseState& state, math::int4 first) {
  using Floats = pack::Floats<width>;
  const int64_t length = state.settings.planeLength;
  const float* row = state.images.host<float>() + math::offsetOf(&state.settings.layout, dim, first);
  pack::Points<width> sums = pack::zeros<width>(), timesX = sums;
  for (int x = 0; x < state.settings.layout.size[0]; x += width) {
    WX_UNROLL
    for (int axis = 0; axis < dim; ++axis) {
      const Floats pull = pack::load<Floats>(row + math::ForcePlane * length + x) *
                          pack::load<Floats>(row + (math::FirstDerivativePlane + axis) * length + x);
      sums[axis] += pull;
      timesX[axis] += pull * pack::convert<Floats>(pack::laneNumbers<width>() + x);
    }
  }
  const math::Frame& toBasis = state.setup.geometry.toBasis;
  math::Jet force = math::zeroJet();
  force.value = totalOf(sums);
  for (int axis = 0; axis < dim; ++axis)
    force.first[axis] = totalOf(timesX) * toBasis.fromIndex.columns[0][axis];
  math::LinearNodes moments = math::noMoments();
  math::addLinearForce(&moments, dim, &force, math::locateIndex(&toBasis, dim, math::toFloat4(first)));
  return moments;
}

class NativeDenseLoops final : public DenseLoops {
 public:
  NativeDenseLoops(Backend& backend, DenseState& state)
      : state_(state), pieceCount_(ceilDiv(state.settings.planeLength, pieceLength)) {
    state.partials = backend.allocate(std::max(pieceCount_, bandCountOf(state.settings.layout.size)) *
                                      sizeof(math::PartialSum));
    if (AlignedWarp::serves(state)) aligned_.emplace(backend, state);
    if (state.gathering) columns_ = columnSharesOf(*state.gathering, state.settings.layout.size);
  }

  void warp(Fixed fixed) override {
    if (fixed == Fixed::ToBeLoaded) loadFixed();
    aligned_ ? aligned_->run() : warpNatively(state_);
  }

  void run(int pass) override {
    const int64_t length = state_.settings.planeLength;
    state_.partialCount = pieceCount_;
    parallelFor(pieceCount_, 2, [&](int64_t begin, int64_t end) {
      for (int64_t piece = begin; piece < end; ++piece) {
        const math::DensePlanes planes{state_.images.host<float>(), state_.known.values.host<float>(),
                                       state_.work.values.host<float>(), length, piece * pieceLength};
        const float4 sums = state_.formulas.native(
            state_.settings, planes, std::min(planes.at + pieceLength, length), state_.setup.dimension, pass);
        if (pass >= math::Compare) state_.partials.host<math::PartialSum>()[piece] = math::partialOf(sums);
      }
    });
  }

  void findKnown() override { findKnownNatively(state_); }

  void correlate(Term::Wanted wanted) override {
    state_.partialCount = bandCountOf(state_.settings.layout.size);
    correlateNatively(state_, wanted);
  }

  void gather(int resultIndex) override {
    const math::Gathering& plan = state_.gathering.value();
    const math::int4 size = plan.nodes.size;
    parallelFor(rowCountOf(size), 8, [&](int64_t begin, int64_t end) {
      RowSums rows(state_, plan);
      withDimension(state_.setup.dimension, [&](auto dim) {
        withPacks([&](auto width) {
          for (int64_t row = begin; row < end; ++row)
            addToRow<dim>(rows.sumsFor<dim, width>(math::voxelAt(size, row * size[0])),
                          gradient() + row * size[0]);
        });
      });
    });
    finish(resultIndex, state_.gatheredUnit);
  }

  void gatherLinearly(int resultIndex) override {
    const LevelSetup& setup = state_.setup;
    std::vector<math::LinearNodes> rows(rowCountOf(state_.settings.layout.size));
    forEachGridRow(setup.dimension, state_.settings.layout.size,
                   [&](auto dim, int64_t row, math::int4 first) {
                     withPacks([&](auto width) { rows[row] = momentsOfRow<dim, width>(state_, first); });
                   });
    withDimension(setup.dimension, [&](auto dim) {
      const math::LinearNodes own = math::linearGradientOf(
          std::accumulate(rows.begin(), rows.end(), math::noMoments(), math::mergeMoments),
          &setup.geometry.derivativeToWorld, dim, setup.geometry.parametrisation,
          state_.buffers.parameters.host<float4>());
      for (int i = 0; i < math::LinearNodeCount; ++i) gradient()[i] += own.nodes[i];
    });
    finish(resultIndex, 1);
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
  template <int dim>
  void addToRow(const float4* columns, float4* nodes) const {
    const math::Matrix3 toSums = state_.gathering->derivativeToSums;
    const float* share = columns_.shares.data();
    for (const int taps = columns_.taps; const int first : columns_.first) {
      float4 sum{};
      for (const float4* column = columns + first; column < columns + first + taps; column += 2, share += 2)
        sum += column[0] * share[0] + column[1] * share[1];
      *nodes++ += math::multiply(&toSums, dim, sum);
    }
  }

  void loadFixed() const {
    const math::TermData data = blockContextOf(state_.setup, state_.buffers).data;
    const math::int4 size = state_.settings.layout.size;
    forEachGridRow(state_.setup.dimension, size, [&](auto dim, int64_t /*row*/, math::int4 first) {
      forEachInRow(size, first, [&](math::int4 voxel) {
        math::loadFixedVoxel(&state_.setup.geometry, &data, &state_.settings, dim, voxel,
                             state_.images.host<float>());
      });
    });
  }

  float4* gradient() const { return state_.buffers.gradientSums.host<float4>() + state_.buffers.firstNode; }

  DenseState& state_;
  int64_t pieceCount_;
  ColumnShares columns_;
  std::optional<AlignedWarp> aligned_;
};

}  // namespace

std::unique_ptr<DenseLoops> makeNativeDenseLoops(Backend& backend, DenseState& state) {
  return std::make_unique<NativeDenseLoops>(backend, state);
}

}  // namespace warpix
