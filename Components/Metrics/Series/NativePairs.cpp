#include "Components/Metrics/Series/NativePairs.h"

#include <array>

namespace warpix {
namespace {

using math::float4;

// A run of pairs in one row.
struct Run {
  int first, count;
};

template <class T>
using PerColumn = std::array<T, columnsPerBlock>;

// Where a start is negative, nothing is read.
void interpolateRun(const float* pixels, math::Layout layout, int dimension, int anyOrder, const float4* at,
                    std::span<const int64_t> starts, math::Interpolated* readings) {
  withDimension(dimension, [&](auto dim) {
    withConstant<0, 5>(anyOrder, [&](auto order) {
      withFastInstructions([&] {
        for (size_t i = 0; i < starts.size(); ++i) {
          if (starts[i] < 0) continue;
          const float* corner = pixels + starts[i] + math::offsetOf(&layout, dim, math::truncated(at[i]));
          for (int k = 0; k < dim - 1; ++k) {
            __builtin_prefetch(corner + int64_t{k} * layout.sliceStride);
            __builtin_prefetch(corner + int64_t{k} * layout.sliceStride + layout.rowStride);
          }
        }
        for (size_t i = 0; i < starts.size(); ++i) {
          if (starts[i] >= 0) readings[i] = math::interpolate(pixels + starts[i], &layout, dim, order, at[i]);
        }
      });
    });
  });
}

void readFixed(const PairContext& context, Run run) {
  const math::SeriesSetup& setup = context.setup.series->geometry;
  const math::Pairs& pairs = context.pairs;
  PerColumn<int64_t> starts;
  PerColumn<math::Interpolated> readings{};
  for (int i = 0; i < run.count; ++i) starts[i] = pairs.frames[run.first + i] * setup.fixedFrameVoxels;
  interpolateRun(context.data.fixed, setup.fixedLayout, context.setup.dimension, context.setup.fixedOrder,
                 pairs.at + run.first, std::span(starts).first(run.count), readings.data());
  for (int i = 0; i < run.count; ++i) pairs.extra[run.first + i] = readings[i].value;
}

template <int dim>
void mapRun(const PairContext& context, Run run) {
  const math::SeriesSetup& setup = context.setup.series->geometry;
  const math::SeriesData data = context.data;
  const math::Pairs pairs = context.pairs;
  PerColumn<float4> shifts{};
  if (setup.linkCount > 0) {
    withFastInstructions([&] {
      for (int i = 0, pair = run.first; i < run.count; ++i, ++pair) {
        if (pairs.frames[pair] >= 0)
          shifts[i] = math::frameShift(&setup, &data, dim, pairs.frames[pair], pairs.at[pair]);
      }
    });
  }
  withConstant<0, 3>(context.setup.basisOrder, [&](auto order) {
    withFastInstructions([&] {
      for (int i = 0, pair = run.first; i < run.count; ++i, ++pair) {
        const int frame = pairs.frames[pair];
        if (frame >= 0 &&
            !math::mapPair(&setup, &data, data.frames + frame, dim, order, shifts[i], &pairs, pair))
          pairs.frames[pair] = math::PairIsInvalid;
      }
    });
  });
}

template <int dim>
void readMoving(const PairContext& context, Run run) {
  const math::SeriesSetup& setup = context.setup.series->geometry;
  const math::Pairs pairs = context.pairs;
  PerColumn<int64_t> starts;
  PerColumn<math::Interpolated> readings;
  for (int i = 0, pair = run.first; i < run.count; ++i, ++pair)
    starts[i] = pairs.frames[pair] < 0 ? -1 : math::movingStartOf(&setup, &context.data, dim, &pairs, pair);
  interpolateRun(context.data.moving, setup.movingLayout, dim, context.setup.movingOrder,
                 pairs.derivatives + run.first, std::span(starts).first(run.count), readings.data());
  for (int i = 0, pair = run.first; i < run.count; ++i, ++pair) {
    if (starts[i] >= 0) {
      math::keepReading(&setup, dim, readings[i], &pairs, pair);
    } else if (pairs.frames[pair] >= 0) {
      pairs.frames[pair] = math::PairIsInvalid;
    }
  }
}

template <int dim, int order>
void addForce(const math::NodeGrid& grid, float4 at, float4 force, float4* layer) {
  if constexpr (order == math::LinearBasis) {
    layer[math::TranslationNode] += force;
    for (int axis = 0; axis < dim; ++axis) layer[axis] += force * at[axis];
  } else if (math::isInside(&grid.valid, dim, at)) {
    const math::Stencil stencil = math::stencilAt(order, at);
    float4* corner = layer + math::offsetOf(&grid.layout, dim, stencil.first);
    const int slices = math::slicesInReach(dim, order);
    WX_UNROLL
    for (int k = 0; k < slices; ++k) {
      WX_UNROLL
      for (int j = 0; j <= order; ++j) {
        const float4 along =
            force * math::stencilWeight(&stencil, dim, 2, 0, k) * math::stencilWeight(&stencil, dim, 1, 0, j);
        float4* row = corner + int64_t{k} * grid.layout.sliceStride + int64_t{j} * grid.layout.rowStride;
        WX_UNROLL
        for (int i = 0; i <= order; ++i) row[i] += along * math::stencilWeight(&stencil, dim, 0, 0, i);
      }
    }
  }
}

}  // namespace

void measureColumns(const PairContext& context, const math::SampleSet& set, int first, int end) {
  withDimension(context.setup.dimension, [&](auto dim) {
    withFastInstructions([&] {
      const math::Pairs pairs = context.pairs;
      for (int column = first; column < end; ++column)
        math::drawPairs(&set, &context.batch, &context.setup.series->geometry, &context.data, dim, &pairs,
                        column);
    });
    for (int slot = 0; slot < context.pairs.slots; ++slot) {
      const Run run{slot * context.pairs.width + first, end - first};
      if (context.kind == math::ComparesValues) readFixed(context, run);
      mapRun<dim>(context, run);
      if (context.kind != math::MeasuresDisplacement) readMoving<dim>(context, run);
    }
  });
}

void scatterOverLayers(const PairContext& context, int firstLayer, int endLayer, float4* gradient) {
  const SeriesLevel& series = *context.setup.series;
  std::vector<math::LayerTaps> ownTaps(series.frames.size());
  for (size_t frame = 0; frame < ownTaps.size(); ++frame) {
    const math::LayerTaps& all = series.frames[frame].taps;
    math::LayerTaps& own = ownTaps[frame];
    for (int tap = 0; tap < all.count; ++tap) {
      if (all.layers[tap] < firstLayer || all.layers[tap] >= endLayer) continue;
      own.layers[own.count] = all.layers[tap];
      own.weights[own.count++] = all.weights[tap];
    }
  }
  withDimension(context.setup.dimension, [&](auto dim) {
    withConstant<0, 3>(context.setup.basisOrder, [&](auto order) {
      withFastInstructions([&] {
        const math::Pairs pairs = context.pairs;
        const math::NodeGrid grid = series.geometry.grid;
        const int64_t nodesPerLayer = series.geometry.nodesPerLayer;
        for (int pair = 0; pair < pairs.slots * pairs.width; ++pair) {
          if (pairs.frames[pair] < 0) continue;
          const math::LayerTaps& taps = ownTaps[pairs.frames[pair]];
          for (int tap = 0; tap < taps.count; ++tap) {
            addForce<dim, order>(grid, pairs.at[pair],
                                 pairs.derivatives[pair] * (pairs.weights[pair] * taps.weights[tap]),
                                 gradient + taps.layers[tap] * nodesPerLayer);
          }
        }
      });
    });
  });
}

}  // namespace warpix
