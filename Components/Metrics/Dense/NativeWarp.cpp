// As the kernel warpDensely, for runs of a row's voxels in packs. AlignedWarp is quicker where it serves.

#include "Common/Compute/GridRows.h"
#include "Components/Metrics/Dense/DenseLoops.h"
#include "Components/Metrics/NativeBlocks.h"
#include "Components/Metrics/NativeModes.h"
#include "Components/Metrics/PackPlaces.h"
#include "Components/Transforms/PackGrid.h"

namespace warpix {
namespace {

using math::float4;

constexpr int runLength = 128;

template <int width>
struct DensePack {
  pack::Points<width> index, shift, inMoving;
  pack::Ints<width> isShared;
};

using DensePacks = pack::Block<DensePack, runLength>;

// A run's last pack may reach into the planes' border, where nothing is shared.
struct Run {
  const BlockContext& context;
  const math::DenseSettings& settings;
  float* images;
  math::int4 first;
  int64_t at;
};

template <int dim>
void startRun(const Run& run, DensePacks& packs) {
  const math::TermData& data = run.context.data;
  const int links = run.context.setup.geometry.linkCount;
  packs.forEach([&](auto width, auto& own, int number) {
    using Floats = pack::Floats<width>;
    own.isShared =
        pack::load<Floats>(run.images + math::SharedPlane * run.settings.planeLength + run.at + number) != 0;
    own.index = own.shift = pack::zeros<width>();
    WX_UNROLL
    for (int axis = 0; axis < dim; ++axis) own.index[axis] += static_cast<float>(run.first[axis]);
    own.index[0] += pack::convert<Floats>(pack::laneNumbers<width>() + number);
    pack::Ints<width> nearJump{};
    if (links > 0)
      own.shift = pack::chainShift<dim>(data.links, links, data.linkNodes, own.index, 0, nearJump);
  });
}

template <int dim, int order>
void mapRun(const Run& run, DensePacks& packs) {
  const math::TermSetup& setup = run.context.setup.geometry;
  const float4* linear = run.context.linear.nodes;
  packs.forEach([&](auto width, auto& own, int /*number*/) {
    if (pack::bitsOf<width>(own.isShared) == 0) return;
    const pack::Points<width> at = placesInBasis<dim, order>(run.context, own.index, own.shift);
    pack::Points<width> moved;
    if constexpr (order == math::LinearBasis) {
      moved = pack::multiply<dim>({{linear[0], linear[1], linear[2]}}, at, linear[math::TranslationNode]);
    } else if constexpr (order == math::ModeBasis) {
      moved = modeShiftsAt<dim>(run.context.data.parameters, at);
    } else {
      moved = pack::gridShift<dim, order>(run.context.data.parameters, setup.grid.layout,
                                          pack::stencilsAt<dim, order>(setup.grid, at), [](int) {});
    }
    own.shift = pack::add<dim>(own.shift, moved);
    own.inMoving = pack::locate<dim>(setup.toMoving, own.index, own.shift);
  });
}

template <int dim, int order>
void readRun(const Run& run, DensePacks& packs) {
  const math::TermSetup& setup = run.context.setup.geometry;
  const math::TermData& data = run.context.data;
  const math::Layout layout = setup.movingLayout;
  const float4 last = math::lastPositionIn(&layout);
  packs.forEach([&](auto width, auto& own, int number) {
    using Floats = pack::Floats<width>;
    if (pack::bitsOf<width>(own.isShared) == 0) return;
    const Floats zero{};
    pack::Ints<width> isValid = own.isShared & pack::isInside<dim>(setup.movingBuffer, own.inMoving);
    pack::forEachLane<width>(data.movingMask != nullptr ? isValid : pack::Ints<width>{}, [&](int i) {
      if (!math::isInMask(data.movingMask, &setup.movingMask, dim, own.index.point(i), own.shift.point(i)))
        isValid[i] = 0;
    });
    pack::Points<width> held = pack::zeros<width>();
    WX_UNROLL
    for (int axis = 0; axis < dim; ++axis)
      held[axis] = math::atMost(math::atLeast(own.inMoving[axis], zero), last[axis] - zero);
    pack::Interpolated<width> read{zero, pack::zeros<width>()};
    pack::Ints<width> isLeft = own.isShared;
    if constexpr (order <= pack::highestOrder) {
      const pack::Support<width> support = pack::pixelSupportOf<dim>(layout, order, held, own.isShared);
      read = pack::interpolateWhole<dim, order>(data.moving, layout, support);
      isLeft &= ~support.isWhole;
    }
    pack::forEachLane<width>(isLeft, [&](int i) {
      const math::Interpolated single = math::interpolate(data.moving, &layout, dim, order, held.point(i));
      read.value[i] = single.value;
      for (int axis = 0; axis < dim; ++axis) read.derivative[axis][i] = single.derivative[axis];
    });
    const Floats valid = isValid != 0 ? zero + 1 : zero;
    pack::Points<width> pulls = pack::zeros<width>();
    WX_UNROLL
    for (int axis = 0; axis < dim; ++axis) pulls[axis] = held[axis] == own.inMoving[axis] ? valid : zero;
    const math::DensePlanes planes{run.images, nullptr, nullptr, run.settings.planeLength, run.at + number};
    math::storeWarped(&run.settings, &planes, dim, own.isShared != 0 ? zero + 1 : zero, valid, pulls.rows,
                      read.value, read.derivative.rows);
  });
}

}  // namespace

void warpNatively(const DenseState& state) {
  const LevelSetup& setup = state.setup;
  const BlockContext context = blockContextOf(setup, state.buffers);
  const math::Layout& layout = state.settings.layout;
  auto* images = state.images.host<float>();
  forEachGridRow(setup.dimension, layout.size, [&](auto dim, int64_t /*row*/, math::int4 first) {
    for (; first[0] < layout.size[0]; first[0] += runLength) {
      const Run run{context, state.settings, images, first, math::offsetOf(&layout, dim, first)};
      DensePacks packs(std::min(runLength, layout.size[0] - first[0]));
      startRun<dim>(run, packs);
      withConstant<math::ModeBasis, 3>(setup.basisOrder, [&](auto order) { mapRun<dim, order>(run, packs); });
      withConstant<1, 5>(setup.movingOrder, [&](auto order) { readRun<dim, order>(run, packs); });
    }
  });
}

}  // namespace warpix
