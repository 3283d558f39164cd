// Threads share out the vertices, and one adds up what they found in a fixed order. So their number changes
// no bit.

#include <algorithm>

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Components/Interpolators/PackInterpolation.h"
#include "Components/Metrics/Graph/Graphs.h"
#include "Components/Metrics/NativeBlocks.h"

namespace warpix {
namespace {

using math::float4;
using math::WeightSum;

// By halves, which keeps the rounding small.
WeightSum totalOf(std::span<const WeightSum> weights) {
  if (weights.size() == 1) return weights.front();
  const size_t half = weights.size() / 2;
  return math::mergeWeights(totalOf(weights.first(half)), totalOf(weights.subspan(half)));
}

// Nearly every read of a feature would wait for the memory.
constexpr int readAhead = 8;

template <int dim>
WX_INLINE void prefetch(const FeatureImage& feature, const math::Vertex& vertex) {
  if (vertex.isValid == 0) return;
  const math::Layout& layout = feature.placement.layout;
  const float4 at = math::locate(&feature.placement.toImage, dim, vertex.index, vertex.shift);
  pack::prefetchRows<dim>(
      feature.coefficients.host<float>() + math::offsetOf(&layout, dim, math::truncated(at)), layout);
}

class NativeGraphs final : public SetMeasurer, Graphs {
 public:
  explicit NativeGraphs(Graphs graphs) : Graphs(std::move(graphs)) {}

  Measured measure(const math::SampleSet& set, Term::Wanted wanted) override {
    makeRoomFor(set);
    const BlockContext context = blockContextOf(setup, buffers);
    parallelFor(shape.rowLength, samplesPerBlock, [&](int64_t begin, int64_t end) {
      place(context, set, static_cast<int>(begin), std::min(static_cast<int>(end), shape.count));
      readFeatures(static_cast<int>(begin), static_cast<int>(end));
    });
    searchNeighboursNatively(shape, vertices.host<math::Vertex>(), values.host<float>(),
                             edges.host<uint64_t>());
    const bool wantsPulls = wanted == Term::Wanted::ValueAndGradient;
    const WeightSum total = weigh(wantsPulls);
    *partials.host<math::PartialSum>() = math::partialOfGraphs(&shape, total);
    auto* sums = pullSums.host<float4>();
    std::fill_n(sums, shape.count, float4{});
    if (wantsPulls) sumPulls(total, sums);
    for (int i = 0; i < shape.count; ++i) {
      samples.host<math::Sample>()[i] =
          math::sampleOfVertex(&shape, total, vertices.host<math::Vertex>()[i], sums[i]);
    }
    return {samples, partials, 1};
  }

 private:
  void place(const BlockContext& context, const math::SampleSet& set, int begin, int end) {
    withDimension(setup.dimension, [&](auto dim) {
      withConstant<math::ModeBasis, 3>(setup.basisOrder, [&](auto order) {
        withFastInstructions([&] {
          for (int i = begin; i < end; ++i) {
            vertices.host<math::Vertex>()[i] = math::placeVertex(
                &shape, &set, &setup.geometry, &context.data, &context.linear,
                placements.host<math::FeaturePlacement>(), dim, order, setup.geometry.linkCount > 0, i);
          }
        });
      });
    });
  }

  void readFeatures(int begin, int end) {
    for (int number = 0; number < std::ssize(setup.features); ++number) {
      const FeatureImage& feature = setup.features[number];
      withDimension(setup.dimension, [&](auto dim) {
        withConstant<0, 5>(feature.order, [&](auto order) {
          withFastInstructions([&] {
            for (int i = begin; i < end; ++i) {
              if (i + readAhead < std::min(end, shape.count))
                prefetch<dim>(feature, vertices.host<math::Vertex>()[i + readAhead]);
              math::readFeature(&shape, &feature.placement, feature.coefficients.host<float>(), number, dim,
                                order, vertices.host<math::Vertex>(), i, values.host<float>(),
                                slopes.host<float4>());
            }
          });
        });
      });
    }
  }

  WeightSum weigh(bool wantsPulls) {
    const std::span all(weights.host<WeightSum>(), shape.count);
    parallelFor(shape.count, samplesPerBlock, [&](int64_t begin, int64_t end) {
      withFastInstructions([&] {
        const math::GraphShape own = shape;
        for (auto i = static_cast<int>(begin); i < end; ++i) {
          all[i] = math::weighVertex(&own, vertices.host<math::Vertex>(), edges.host<uint64_t>(),
                                     slopes.host<float4>(), i, wantsPulls ? pulls.host<float4>() : nullptr);
        }
      });
    });
    return totalOf(all);
  }

  void sumPulls(WeightSum total, float4* sums) {
    const math::GraphShape own = shape;
    const auto* lists = edges.host<uint64_t>();
    for (int vertex = 0; vertex < own.count; ++vertex) {
      const float weight = math::weightWithin(weights.host<WeightSum>()[vertex], total);
      if (weight == 0) continue;
      const float4* ofVertex = pulls.host<float4>() + int64_t{vertex} * math::pullCount(&own);
      for (int i = 0; i < math::pullCount(&own); ++i)
        sums[math::pulledBy(&own, lists, vertex, i)] += ofVertex[i] * weight;
    }
  }
};

}  // namespace

std::unique_ptr<SetMeasurer> makeNativeGraphMeasurer(Graphs graphs) {
  return std::make_unique<NativeGraphs>(std::move(graphs));
}

}  // namespace warpix
