#include <array>
#include <bit>

#include "Common/Base/Specialise.h"
#include "Components/Metrics/BendingMath.h"
#include "Components/Metrics/NativeBlocks.h"
#include "Components/Metrics/NativeModes.h"
#include "Components/Metrics/PackPlaces.h"
#include "Components/Metrics/TissueVolumeMath.h"

namespace warpix {
namespace {

using math::float4;
using math::Sample;

// A block's samples between the stages, each of which is a short loop over packs.
template <int width>
struct Pack {
  pack::Points<width> index, shift, at, inMoving;
  pack::Support<width> fixed, moving;
  pack::Stencils<width> stencils;
  pack::Floats<width> fixedValue;
  pack::Ints<width> isValid;
};

using Packs = pack::Block<Pack, samplesPerBlock>;

// drawSample() for random samples without a mask.
template <int dim, int width>
pack::Points<width> drawPack(const math::SampleSet& set, int64_t first) {
  using Floats = pack::Floats<width>;
  const pack::Ints<width> numbers = pack::laneNumbers<width>() + static_cast<int>(first);
  pack::Points<width> index = pack::zeros<width>();
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis) {
    const auto bits = math::bitsAt(&set, (pack::Bits<width>)numbers * 4 + axis, 0);
    index[axis] = pack::convert<Floats>((pack::Ints<width>)(bits >> 8)) * 0x1p-24F;
  }
  math::followPath(&set, dim, pack::convert<Floats>(numbers), &index[1], &index[2]);
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis) {
    const Floats offset = index[axis] * set.extent[axis];
    index[axis] = (set.kind == math::DrawsVoxels ? math::wholeParts(offset) : offset) + set.low[axis];
  }
  return index;
}

int drawBlock(const BlockContext& context, const math::SampleSet& set, int64_t first, Packs& packs) {
  const math::TermData& data = context.data;
  const auto* pairs = context.setup.pointPairs.host<math::PointPair>();
  const bool isOnPath = followsPath(context, set);
  int drawn = 0;
  withDimension(context.setup.dimension, [&](auto dim) {
    packs.forEach([&](auto width, auto& own, int number) {
      own.isValid = pack::laneNumbers<width>() + number < packs.count();
      if (isOnPath) {
        own.index = drawPack<dim, width>(set, first + number);
      } else {
        std::array<float4, width> indices{};
        pack::forEachLane<width>(own.isValid, [&](int i) {
          if (pairs != nullptr) {
            indices[i] = pairs[first + number + i].index;
          } else if (!math::drawSample(&set, data.listedVoxels, data.fixedMask,
                                       &context.setup.geometry.fixedMask, dim, first + number + i,
                                       &indices[i])) {
            own.isValid[i] = 0;
          }
        });
        own.index = pack::gather<width>([&](int i) { return indices[i]; });
      }
      own.shift = pack::zeros<width>();
      drawn += std::popcount(pack::bitsOf<width>(own.isValid));
    });
  });
  return drawn;
}

void shiftBlock(const BlockContext& context, Packs& packs) {
  const int links = context.setup.geometry.linkCount;
  if (links == 0) return;
  withDimension(context.setup.dimension, [&](auto dim) {
    packs.forEach([&](auto width, auto& own, int /*number*/) {
      pack::Ints<width> nearJump{};
      own.shift =
          pack::chainShift<dim>(context.data.links, links, context.data.linkNodes, own.index, 0, nearJump);
    });
  });
}

// A row's second pixel is in the next cache line for one point in 16, and so for most packs.
template <int dim>
WX_INLINE void prefetchPoint(const float* corner, const math::Layout& layout) {
  pack::prefetchRows<dim>(corner, layout);
  pack::prefetchRows<dim>(corner + 1, layout);
}

void placeInFixed(const LevelSetup& level, Packs& packs) {
  withDimension(level.dimension, [&](auto dim) {
    packs.forEach([&](auto /*width*/, auto& own, int /*number*/) {
      own.fixed =
          pack::pixelSupportOf<dim>(level.geometry.fixedLayout, level.fixedOrder, own.index, own.isValid);
    });
  });
}

// As mapSample(). Meanwhile it asks for the moving pixels of the pack before, and any fixed ones.
void mapBlock(const BlockContext& context, Packs& packs, bool readsFixed) {
  const LevelSetup& level = context.setup;
  const math::TermSetup& setup = level.geometry;
  const math::TermData& data = context.data;
  const float4* linear = context.linear.nodes;
  withDimension(level.dimension, [&](auto dim) {
    withConstant<math::ModeBasis, 3>(level.basisOrder, [&](auto order) {
      constexpr bool isLinear = decltype(order)::value == math::LinearBasis;
      packs.forEach([&](auto /*width*/, auto& own, int /*number*/) {
        own.at = placesInBasis<dim, order>(context, own.index, own.shift);
        if constexpr (decltype(order)::value > math::LinearBasis)
          own.stencils = pack::stencilsAt<dim, order>(setup.grid, own.at);
      });
      packs.forEach([&](auto width, auto& own, int number) {
        const auto& before = number > 0 ? (&own)[-1].moving : own.fixed;
        const auto prefetch = [&](int i) __attribute__((always_inline)) {
          if (readsFixed) prefetchPoint<dim>(data.fixed + own.fixed.offset[i], setup.fixedLayout);
          if (number > 0) prefetchPoint<dim>(data.moving + before.offset[i], setup.movingLayout);
        };
        pack::Points<width> moved;
        if constexpr (isLinear) {
          for (int i = 0; i < width; ++i) prefetch(i);
          moved =
              pack::multiply<dim>({{linear[0], linear[1], linear[2]}}, own.at, linear[math::TranslationNode]);
        } else if constexpr (decltype(order)::value == math::ModeBasis) {
          moved = modeShiftsAt<dim>(data.parameters, own.at);
        } else {
          moved = pack::gridShift<dim, order>(data.parameters, setup.grid.layout, own.stencils, prefetch);
        }
        own.shift = pack::add<dim>(own.shift, moved);
        own.inMoving = pack::locate<dim>(setup.toMoving, own.index, own.shift);
        own.isValid &= pack::isInside<dim>(setup.movingBuffer, own.inMoving);
        own.moving =
            pack::pixelSupportOf<dim>(setup.movingLayout, level.movingOrder, own.inMoving, own.isValid);
        for (int i = 0; number + width >= packs.count() && i < width; ++i)
          prefetchPoint<dim>(data.moving + own.moving.offset[i], setup.movingLayout);
      });
    });
    if (data.movingMask == nullptr) return;
    packs.forEach([&](auto width, auto& own, int /*number*/) {
      pack::forEachLane<width>(own.isValid, [&](int i) {
        if (!math::isInMask(data.movingMask, &setup.movingMask, dim, own.index.point(i), own.shift.point(i)))
          own.isValid[i] = 0;
      });
    });
  });
}

// Points near a border, and all at a high order, are read one by one.
template <int order, int width>
pack::Ints<width> leftOver(const pack::Support<width>& support, pack::Ints<width> isValid) {
  return order <= pack::highestOrder ? isValid & ~support.isWhole : isValid;
}

void readFixedBlock(const BlockContext& context, Packs& packs) {
  const math::Layout layout = context.setup.geometry.fixedLayout;
  const float* pixels = context.data.fixed;
  withDimension(context.setup.dimension, [&](auto dim) {
    withConstant<0, 5>(context.setup.fixedOrder, [&](auto order) {
      packs.forEach([&](auto width, auto& own, int /*number*/) {
        if constexpr (decltype(order)::value <= pack::highestOrder)
          own.fixedValue = pack::interpolateWhole<dim, order>(pixels, layout, own.fixed).value;
        pack::forEachLane<width>(leftOver<order>(own.fixed, own.isValid), [&](int i) {
          own.fixedValue[i] = math::interpolate(pixels, &layout, dim, order, own.index.point(i)).value;
        });
      });
    });
  });
}

// As readMoving(). Writes whole packs of samples.
void readMovingBlock(const BlockContext& context, Packs& packs, Sample* samples) {
  const math::TermSetup& setup = context.setup.geometry;
  const math::Layout layout = setup.movingLayout;
  withDimension(context.setup.dimension, [&](auto dim) {
    withConstant<0, 5>(context.setup.movingOrder, [&](auto order) {
      packs.forEach([&](auto width, auto& own, int number) {
        pack::Interpolated<width> moving{pack::Floats<width>{}, pack::zeros<width>()};
        if constexpr (decltype(order)::value <= pack::highestOrder)
          moving = pack::interpolateWhole<dim, order>(context.data.moving, layout, own.moving);
        Sample* targets = samples + number;
        pack::scatter(own.at, [&](int i, float4 at) { targets[i].at = at; });
        pack::scatter(pack::multiply<dim>(setup.derivativeToWorld, moving.derivative),
                      [&](int i, float4 derivative) { targets[i].derivative = derivative; });
        static_assert(offsetof(Sample, isValid) == offsetof(Sample, fixed) + 2 * sizeof(float));
        pack::scatter<width>(
            {{own.fixedValue, moving.value, (pack::Floats<width>)(own.isValid & 1), pack::Floats<width>{}}},
            [&](int i, float4 rest) {
              pack::store(reinterpret_cast<std::byte*>(targets + i) + offsetof(Sample, fixed), rest);
            });
        pack::forEachLane<width>(leftOver<order>(own.moving, own.isValid), [&](int i) {
          math::readMoving(&setup, &context.data, dim, order, own.inMoving.point(i), targets + i);
        });
      });
    });
  });
}

void readVoxelDerivativeBlock(const LevelSetup& setup, Packs& packs, Sample* samples) {
  withDimension(setup.dimension, [&](auto dim) {
    packs.forEach([&](auto width, const auto& own, int number) {
      pack::forEachLane<width>(own.isValid, [&](int i) {
        math::readVoxelDerivative(&setup.geometry, setup.movingVoxels.host<float>(), dim,
                                  setup.derivativeKind, own.inMoving.point(i), samples + number + i);
      });
    });
  });
}

void readDistanceBlock(const LevelSetup& setup, int64_t first, Packs& packs, Sample* samples) {
  const auto* pairs = setup.pointPairs.host<math::PointPair>();
  packs.forEach([&](auto width, const auto& own, int number) {
    pack::scatter(
        own.at, [&](int i, float4 at) { samples[number + i] = {at, float4{}, 0, 0, own.isValid[i] & 1, 0}; });
    pack::forEachLane<width>(own.isValid, [&](int i) {
      const float4 wanted = pairs != nullptr ? pairs[first + number + i].displacement : float4{};
      math::readDistance(&setup.geometry, own.inMoving.point(i) - wanted, samples + number + i);
    });
  });
}

void weighBlockByVolume(const BlockContext& context, Packs& packs, std::span<Sample> samples,
                        math::Jet* forces) {
  std::array<float4, samplesPerBlock> indices;
  packs.forEach([&](auto /*width*/, const auto& own, int number) {
    pack::scatter(own.index, [&](int i, float4 index) { indices[number + i] = index; });
  });
  const math::TermSetup& setup = context.setup.geometry;
  withDimension(context.setup.dimension, [&](auto dim) {
    // `forces` holds the initial chain's jets in between.
    for (size_t i = 0; i < samples.size(); ++i) {
      const bool needsChain = setup.linkCount > 0 && samples[i].isValid != 0;
      forces[i] =
          needsChain ? math::initialShiftJet(&setup, &context.data, dim, indices[i]) : math::zeroJet();
    }
    withConstant<0, 3>(context.setup.basisOrder, [&](auto order) {
      withFastInstructions([&] {
        for (size_t i = 0; i < samples.size(); ++i) {
          if (samples[i].isValid == 0) continue;
          math::Jet force;
          math::weighByVolume(&setup, &context.data, &context.linear, dim, order, indices[i], forces[i],
                              &samples[i], &force);
          forces[i] = force;
        }
      });
    });
  });
}

}  // namespace

bool followsPath(const BlockContext& context, const math::SampleSet& set) {
  return context.data.fixedMask == nullptr &&
         (set.kind == math::DrawsCoordinates || set.kind == math::DrawsVoxels);
}

void readFixedValues(const BlockContext& context, const math::SampleSet& set, int64_t first,
                     std::span<float> values) {
  Packs packs(static_cast<int>(values.size()));
  drawBlock(context, set, first, packs);
  placeInFixed(context.setup, packs);
  readFixedBlock(context, packs);
  packs.forEach(
      [&](auto /*width*/, const auto& own, int number) { pack::store(&values[number], own.fixedValue); });
}

int measureImageBlock(const BlockContext& context, const math::SampleSet& set, int64_t first,
                      std::span<Sample> samples, const float* fixedValues, math::Jet* forces) {
  const bool readsFixed = fixedValues == nullptr && !context.setup.measuresDistances;
  Packs packs(static_cast<int>(samples.size()));
  const int drawn = drawBlock(context, set, first, packs);
  shiftBlock(context, packs);
  if (readsFixed) placeInFixed(context.setup, packs);
  mapBlock(context, packs, readsFixed);
  if (context.setup.measuresDistances) {
    readDistanceBlock(context.setup, first, packs, samples.data());
    return drawn;
  }
  if (readsFixed) {
    readFixedBlock(context, packs);
  } else {
    packs.forEach([&](auto width, auto& own, int number) {
      own.fixedValue = pack::load<pack::Floats<width>>(fixedValues + number);
    });
  }
  readMovingBlock(context, packs, samples.data());
  if (context.setup.derivativeKind != math::SplineDerivatives)
    readVoxelDerivativeBlock(context.setup, packs, samples.data());
  if (forces != nullptr) weighBlockByVolume(context, packs, samples, forces);
  return drawn;
}

int measureBendingBlock(const BlockContext& context, const math::SampleSet& set, int64_t first,
                        std::span<Sample> samples, math::Jet* forces) {
  Packs packs(static_cast<int>(samples.size()));
  const int drawn = drawBlock(context, set, first, packs);
  std::array<float4, samplesPerBlock> indices;
  packs.forEach([&](auto /*width*/, const auto& own, int number) {
    pack::scatter(own.index, [&](int i, float4 index) {
      indices[number + i] = index;
      samples.data()[number + i].isValid = own.isValid[i] & 1;
    });
  });
  const math::TermSetup& setup = context.setup.geometry;
  withDimension(context.setup.dimension, [&](auto dim) {
    // `forces` holds the initial chain's jets in between. This loop is rare, and not worth more versions.
    for (size_t i = 0; i < samples.size(); ++i) {
      const bool needsChain = setup.linkCount > 0 && samples[i].isValid != 0;
      forces[i] = needsChain ? math::initialJet(&setup, &context.data, dim, indices[i]) : math::zeroJet();
    }
    withConstant<0, 3>(context.setup.basisOrder, [&](auto order) {
      withFastInstructions([&] {
        for (size_t i = 0; i < samples.size(); ++i) {
          if (samples[i].isValid == 0) continue;
          math::Jet force;
          samples[i].isValid = math::measureBending(&setup, &context.data, &context.linear, dim, order,
                                                    indices[i], forces[i], &samples[i], &force);
          forces[i] = force;
        }
      });
    });
  });
  return drawn;
}

}  // namespace warpix
