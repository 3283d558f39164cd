#include <array>

#include "Common/Specialise.h"
#include "Components/Metrics/BendingMath.h"
#include "Components/Metrics/NativeBlocks.h"

namespace warpix {
namespace {

using math::float4;
using math::Sample;
using Points = std::array<float4, samplesPerBlock>;

// Asks for the rows that a linear interpolation reads, which are also the middle of a wider one.
// GCC drops a call to a function that only prefetches, unless it is inlined first.
template <int dim>
[[gnu::always_inline]] inline void prefetchAround(const float* pixels, const math::Layout& layout,
                                                  float4 at) {
  const float* corner = pixels + math::offsetOf(&layout, dim, math::truncated(at));
  for (int k = 0; k < dim - 1; ++k) {
    __builtin_prefetch(corner + int64_t{k} * layout.sliceStride);
    __builtin_prefetch(corner + int64_t{k} * layout.sliceStride + layout.rowStride);
  }
}

int drawBlock(const BlockContext& context, const math::SampleSet& set, int64_t first,
              std::span<Sample> samples, Points& indices) {
  int drawn = 0;
  withDimension(context.scene.dimension, [&](auto dim) {
    withFastInstructions([&] {
      const math::SampleSet ownSet = set;
      const math::SceneData data = context.data;
      int count = 0;
      for (size_t i = 0; i < samples.size(); ++i) {
        const bool isDrawn =
            math::drawSample(&ownSet, data.listedVoxels, data.fixedMask, &context.scene.geometry.fixedMask,
                             dim, first + static_cast<int64_t>(i), &indices[i]);
        samples[i].isValid = isDrawn ? 1 : 0;
        count += samples[i].isValid;
      }
      drawn = count;
    });
  });
  return drawn;
}

void shiftBlock(const BlockContext& context, std::span<const Sample> samples, const Points& indices,
                Points& shifts) {
  if (context.scene.geometry.linkCount == 0) {
    shifts.fill(float4{});
    return;
  }
  withDimension(context.scene.dimension, [&](auto dim) {
    withFastInstructions([&] {
      for (size_t i = 0; i < samples.size(); ++i) {
        if (samples[i].isValid != 0)
          shifts[i] = math::initialShift(&context.scene.geometry, &context.data, dim, indices[i]);
      }
    });
  });
}

// `points` holds the initial shifts on entry, and the moving indices on return.
void mapBlock(const BlockContext& context, std::span<Sample> samples, const Points& indices, Points& points) {
  withDimension(context.scene.dimension, [&](auto dim) {
    withConstant<0, 3>(context.scene.basisOrder, [&](auto order) {
      withFastInstructions([&] {
        const math::Scene& scene = context.scene.geometry;
        const math::SceneData data = context.data;
        for (size_t i = 0; i < samples.size(); ++i) {
          if (samples[i].isValid == 0) continue;
          prefetchAround<dim>(data.fixed, scene.fixedLayout, indices[i]);
          if (math::mapSample(&scene, &data, &context.linear, dim, order, indices[i], points[i],
                              &samples[i].at, &points[i])) {
            prefetchAround<dim>(data.moving, scene.movingLayout, points[i]);
          } else {
            samples[i].isValid = 0;
          }
        }
      });
    });
  });
}

void readFixedBlock(const BlockContext& context, std::span<Sample> samples, const Points& indices) {
  withDimension(context.scene.dimension, [&](auto dim) {
    withConstant<0, 5>(context.scene.fixedOrder, [&](auto order) {
      withFastInstructions([&] {
        const math::Layout layout = context.scene.geometry.fixedLayout;
        const float* pixels = context.data.fixed;
        for (size_t i = 0; i < samples.size(); ++i) {
          if (samples[i].isValid != 0)
            samples[i].fixed = math::interpolate(pixels, &layout, dim, order, indices[i]).value;
        }
      });
    });
  });
}

void readMovingBlock(const BlockContext& context, std::span<Sample> samples, const Points& inMoving) {
  withDimension(context.scene.dimension, [&](auto dim) {
    withConstant<1, 5>(context.scene.movingOrder, [&](auto order) {
      withFastInstructions([&] {
        const math::SceneData data = context.data;
        for (size_t i = 0; i < samples.size(); ++i) {
          if (samples[i].isValid != 0)
            math::readMoving(&context.scene.geometry, &data, dim, order, inMoving[i], &samples[i]);
        }
      });
    });
  });
}

}  // namespace

int measureImageBlock(const BlockContext& context, const math::SampleSet& set, int64_t first,
                      std::span<Sample> samples) {
  Points indices, points;
  const int drawn = drawBlock(context, set, first, samples, indices);
  shiftBlock(context, samples, indices, points);
  mapBlock(context, samples, indices, points);
  readFixedBlock(context, samples, indices);
  readMovingBlock(context, samples, points);
  return drawn;
}

int measureBendingBlock(const BlockContext& context, const math::SampleSet& set, int64_t first,
                        std::span<Sample> samples, math::Jet* pulls) {
  Points indices;
  const int drawn = drawBlock(context, set, first, samples, indices);
  const math::Scene& scene = context.scene.geometry;
  withDimension(context.scene.dimension, [&](auto dim) {
    // `pulls` holds the initial chain's jets in between. This loop is rare, and not worth more versions.
    for (size_t i = 0; i < samples.size(); ++i) {
      const bool needsChain = scene.linkCount > 0 && samples[i].isValid != 0;
      pulls[i] = needsChain ? math::initialJet(&scene, &context.data, dim, indices[i]) : math::zeroJet();
    }
    withConstant<0, 3>(context.scene.basisOrder, [&](auto order) {
      withFastInstructions([&] {
        for (size_t i = 0; i < samples.size(); ++i) {
          if (samples[i].isValid == 0) continue;
          math::Jet pull;
          samples[i].isValid = math::measureBending(&scene, &context.data, &context.linear, dim, order,
                                                    indices[i], pulls[i], &samples[i], &pull);
          pulls[i] = pull;
        }
      });
    });
  });
  return drawn;
}

void addToHistogram(const math::JointHistogram& histogram, std::span<const Sample> samples, int64_t* counts) {
  using FourCounts [[gnu::vector_size(32), gnu::aligned(8), gnu::may_alias]] = int64_t;
  withFastInstructions([&] {
    const math::JointHistogram own = histogram;
    for (const Sample& sample : samples) {
      if (sample.isValid == 0) continue;
      const math::HistogramEntry entry = math::histogramEntry(&own, sample.fixed, sample.moving);
      int64_t* cells = counts + entry.cell;
      for (int row = 0; row < own.fixed.taps; ++row, cells += own.rowLength) {
        *reinterpret_cast<FourCounts*>(cells) +=
            __builtin_convertvector(math::entryCounts(&entry, row), FourCounts);
      }
    }
  });
}

}  // namespace warpix
