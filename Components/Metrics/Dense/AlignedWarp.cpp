#include "Components/Metrics/Dense/AlignedWarp.h"

#include "Common/Compute/GridRows.h"
#include "Components/Interpolators/PackInterpolation.h"
#include "Components/Metrics/NativeBlocks.h"

namespace warpix {
namespace {

using math::float4;

constexpr int alignedRunLength = 128;

AlignedWarp::AxisTaps tapsOf(const DenseState& state, const math::Gathering& plan, int axis) {
  const math::Box& valid = state.setup.geometry.grid.valid;
  AlignedWarp::AxisTaps taps;
  for (int voxel = 0; voxel < roundUp(state.settings.layout.size[axis], pack::widest); ++voxel) {
    const float at = plan.offset[axis] + static_cast<float>(voxel) * plan.cellsPerVoxel[axis];
    const bool isInside = at >= valid.low[axis] && at < valid.high[axis];
    const float node = isInside ? std::floor(at) : 0;
    taps.nodes.push_back(static_cast<int>(node));
    taps.low.push_back(isInside ? 1 - (at - node) : 0);
    taps.high.push_back(isInside ? at - node : 0);
  }
  return taps;
}

// Where a pack reads the moving image.
template <int width>
struct Reading {
  pack::Support<width> support;
  pack::Points<width> pulls;  // 1 along the axes where a voxel exerts a force, or else 0
  pack::Floats<width> shared, valid;
};

// A row's voxels, and what the transform does to them.
struct Row {
  const DenseState& state;
  math::int4 first;
  float* images;  // at its first voxel
};

template <int dim, int width>
WX_INLINE pack::Ints<width> withinMovingMask(const Row& row, int x, const pack::Points<width>& shift,
                                             pack::Ints<width> isValid) {
  const math::MaskPlacement& mask = row.state.setup.geometry.movingMask;
  pack::Points<width> index = pack::zeros<width>();
  WX_UNROLL
  for (int axis = 1; axis < dim; ++axis) index[axis] += static_cast<float>(row.first[axis]);
  index[0] = pack::convert<pack::Floats<width>>(pack::laneNumbers<width>() + x);
  pack::Points<width> at = pack::locate<dim>(mask.frame, index, shift);
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis) at[axis] += 0.5F;
  isValid &= pack::isInside<dim>(mask.box, at);
  pack::forEachLane<width>(isValid, [&](int i) {
    const int64_t voxel = math::offsetOf(&mask.layout, dim, math::truncated(at.point(i)));
    if (row.state.setup.movingMask.host<uint8_t>()[voxel] == 0) isValid &= pack::laneNumbers<width>() != i;
  });
  return isValid;
}

// shiftAt(x, the pack's columns) gives its shifts. Placing is apart from reading, so that the core never
// waits for an address.
template <int dim, int width, bool hasMasks>
void warpRow(const Row& row, const auto& shiftAt) {
  using Floats = pack::Floats<width>;
  const LevelSetup& setup = row.state.setup;
  const math::DenseSettings settings = row.state.settings;
  const math::Layout layout = setup.geometry.movingLayout;
  const math::Frame toMoving = setup.geometry.toMoving;
  const math::Box buffer = setup.geometry.movingBuffer;
  const float4 start = math::locateIndex(&toMoving, dim, math::toFloat4(row.first));
  const float4 last = math::lastPositionIn(&layout);
  const float* moving = setup.moving.host<float>() + layout.start;
  float* images = row.images;
  const Floats zero{}, one = zero + 1;
  const int length = settings.layout.size[0];
  for (int first = 0; first < length; first += alignedRunLength) {
    const int end = std::min(first + alignedRunLength, length);
    std::array<Reading<width>, alignedRunLength / width> readings;
    auto own = readings.begin();
    for (int x = first; x < end; x += width, ++own) {
      const pack::Ints<width> columns = pack::laneNumbers<width>() + x;
      const pack::Ints<width> isShared =
          hasMasks ? pack::load<Floats>(images + math::SharedPlane * settings.planeLength + x) != 0
                   : columns < length;
      own->shared = isShared != 0 ? one : zero;
      if (hasMasks && pack::bitsOf<width>(isShared) == 0) continue;
      const pack::Points<width> shift = shiftAt(x, pack::convert<Floats>(columns));
      pack::Points<width> at = pack::multiply<dim>(toMoving.fromShift, shift, start),
                          held = pack::zeros<width>();
      WX_UNROLL
      for (int axis = 0; axis < dim; ++axis) {
        at[axis] += pack::convert<Floats>(columns) * toMoving.fromIndex.columns[0][axis];
        held[axis] = math::atMost(math::atLeast(at[axis], zero), last[axis] - zero);
      }
      pack::Ints<width> isValid = isShared & pack::isInside<dim>(buffer, at);
      if (hasMasks && setup.movingMask) isValid = withinMovingMask<dim>(row, x, shift, isValid);
      const Floats valid = isValid != 0 ? one : zero;
      const pack::Support<width> support = pack::supportOf<dim>(layout, 1, held, ~pack::Ints<width>{});
      // GCC would copy whole structs in halves, which the reading could not take from the store buffer.
      own->valid = valid;
      own->support.offset = support.offset;
      WX_UNROLL
      for (int axis = 0; axis < dim; ++axis) {
        own->support.fraction[axis] = support.fraction[axis];
        own->pulls[axis] = held[axis] == at[axis] ? valid : zero;
      }
    }
    own = readings.begin();
    for (int x = first; x < end; x += width, ++own) {
      if (hasMasks && pack::bitsOf<width>(own->shared != 0) == 0) continue;
      // For the rows to come.
      const float* ahead = moving + own->support.offset[0] + int64_t{3} * layout.rowStride;
      __builtin_prefetch(ahead);
      if (dim > 2) __builtin_prefetch(ahead + layout.sliceStride);
      const pack::Interpolated<width> read = pack::sumLinearTaps<dim>(moving, layout, own->support);
      const math::DensePlanes planes{images, nullptr, nullptr, settings.planeLength, x};
      math::storeWarped(&settings, &planes, dim, own->shared, own->valid, own->pulls.rows, read.value,
                        read.derivative.rows);
    }
  }
}

template <int dim>
void warpRowBy(const Row& row, const auto& shiftAt) {
  withConstant<0, 1>(row.state.setup.fixedMask || row.state.setup.movingMask ? 1 : 0, [&](auto hasMasks) {
    withPacks([&](auto width) {
      const auto own = shiftAt;
      warpRow<dim, width, hasMasks != 0>(row, [&](int x, auto columns) { return own(width, x, columns); });
    });
  });
}

template <int dim>
void warpLinearly(const Row& row, const math::LinearNodes& linear) {
  const math::Frame& toBasis = row.state.setup.geometry.toBasis;
  const math::Matrix3 matrix{{linear.nodes[0], linear.nodes[1], linear.nodes[2]}};
  const float4 start =
      math::linearJet(&linear, dim, math::locateIndex(&toBasis, dim, math::toFloat4(row.first))).value;
  const float4 perColumn = math::multiply(&matrix, dim, toBasis.fromIndex.columns[0]);
  warpRowBy<dim>(row, [=](auto width, int /*x*/, auto columns) {
    pack::Points<width> shift = pack::zeros<width>();
    WX_UNROLL
    for (int axis = 0; axis < dim; ++axis) shift[axis] = columns * perColumn[axis] + start[axis];
    return shift;
  });
}

template <int dim>
void warpByNodes(const Row& row, std::span<const AlignedWarp::AxisTaps> taps, const float* spread,
                 int64_t pitch) {
  constexpr int count = 2 * dim - 2;
  const int rowsPerSlice = row.state.setup.geometry.grid.layout.size[1];
  std::array<const float*, count> rows{};
  std::array<float, count> weights{};
  for (int i = 0; i < count; ++i) {
    int64_t number = 0;
    weights[i] = 1;
    for (int axis = dim - 1; axis > 0; --axis) {
      const int side = (i >> (axis - 1)) % 2;
      number = number * rowsPerSlice + taps[axis].nodes[row.first[axis]] + side;
      weights[i] *= (side != 0 ? taps[axis].high : taps[axis].low)[row.first[axis]];
    }
    rows[i] = spread + number * dim * pitch;
  }
  warpRowBy<dim>(row, [=](auto width, int x, auto columns) {
    pack::Points<width> shift = pack::zeros<width>();
    WX_UNROLL
    for (int axis = 0; axis < dim; ++axis) {
      WX_UNROLL
      for (int i = 0; i < count; ++i)
        shift[axis] += pack::load<decltype(columns)>(rows[i] + axis * pitch + x) * weights[i];
    }
    return shift;
  });
}

}  // namespace

bool AlignedWarp::serves(const DenseState& state) {
  const LevelSetup& setup = state.setup;
  const math::int4 size = setup.geometry.movingLayout.size;
  return setup.movingOrder == 1 && (state.gathering || state.isLinear()) &&
         math::allLanes(size > 1, setup.dimension) && rowCountOf(size) * size[0] <= INT32_MAX;
}

AlignedWarp::AlignedWarp(Backend& backend, const DenseState& state)
    : state_(state), pitch_(roundUp(state.settings.layout.size[0], pack::widest)) {
  if (!state.gathering) return;
  const int dimension = state.setup.dimension;
  for (int axis = 0; axis < dimension; ++axis) taps_[axis] = tapsOf(state, *state.gathering, axis);
  spread_ = backend.allocate(sizeof(float) * dimension * pitch_ * rowCountOf(state.gathering->nodes.size));
}

void AlignedWarp::run() {
  if (spread_) spreadNodes();
  const math::LinearNodes linear = blockContextOf(state_.setup, state_.buffers).linear;
  const math::Layout& layout = state_.settings.layout;
  forEachGridRow(state_.setup.dimension, layout.size, [&](auto dim, int64_t /*number*/, math::int4 first) {
    const Row row{state_, first, state_.images.host<float>() + math::offsetOf(&layout, dim, first)};
    spread_ ? warpByNodes<dim>(row, taps_, spread_.host<float>(), pitch_) : warpLinearly<dim>(row, linear);
  });
}

void AlignedWarp::spreadNodes() {
  const math::int4 size = state_.setup.geometry.grid.layout.size;
  forEachGridRow(state_.setup.dimension, size, [&](auto dim, int64_t row, math::int4 /*first*/) {
    withPacks([&](auto width) {
      using Floats = pack::Floats<width>;
      const int64_t pitch = pitch_;
      const float4* nodes = state_.buffers.parameters.host<float4>() + row * size[0];
      const int* before = taps_[0].nodes.data();
      const float *low = taps_[0].low.data(), *high = taps_[0].high.data();
      float* spread = spread_.host<float>() + row * dim * pitch;
      for (int64_t x = 0; x < pitch; x += width) {
        const auto first = pack::gather<width>([&](int i) { return nodes[before[x + i]]; });
        const auto next = pack::gather<width>([&](int i) { return (nodes + 1)[before[x + i]]; });
        WX_UNROLL
        for (int axis = 0; axis < decltype(dim)::value; ++axis)
          pack::store(spread + axis * pitch + x,
                      first[axis] * pack::load<Floats>(low + x) + next[axis] * pack::load<Floats>(high + x));
      }
    });
  });
}

}  // namespace warpix
