#include <algorithm>
#include <array>

#include "Common/Base/Specialise.h"
#include "Components/Metrics/NativeBlocks.h"
#include "Components/Metrics/NativeModes.h"
#include "Components/Transforms/PackGrid.h"

namespace warpix {
namespace {

using math::float4;
using math::Jet;
using math::Sample;

template <bool bends>
Jet weightedForce(const WeightedSamples& block, size_t i) {
  const float weight = block.weights[i];
  Jet force = math::zeroJet();
  if constexpr (bends) {
    const Jet& own = block.forces[block.samples[i] - block.base];
    force.value = own.value * weight;
    for (int a = 0; a < 3; ++a) force.first[a] = own.first[a] * weight;
    for (int pair = 0; pair < 6; ++pair) force.second[pair] = own.second[pair] * weight;
  } else {
    force.value = block.samples[i]->derivative * weight;
  }
  return force;
}

template <int dim, bool bends>
void scatterOverLinear(const BlockContext& context, const WeightedSamples& block, float4* gradient) {
  math::LinearNodes sum{};
  for (size_t i = 0; i < block.samples.size(); ++i) {
    const Jet force = weightedForce<bends>(block, i);
    math::addLinearForce(&sum, dim, &force, block.samples[i]->at);
  }
  math::toParameterGradient(context.setup.geometry.parametrisation, context.data.parameters, &sum);
  for (int node = 0; node < math::LinearNodeCount; ++node) gradient[node] += sum.nodes[node];
}

template <int dim, int order, int width>
void scatterOverGrid(const math::NodeGrid grid, const WeightedSamples block, Slab slab, float4* gradient) {
  const auto count = static_cast<int>(block.samples.size());
  std::array<pack::Stencils<width>, samplesPerBlock / width> stencils;
  std::array<int, samplesPerBlock> planes;
  for (int first = 0; first < count; first += width) {
    const auto at =
        pack::gather<width>([&](int i) { return block.samples[std::min(first + i, count - 1)]->at; });
    stencils[first / width] = pack::stencilsAt<dim, order>(grid, at);
    pack::store(&planes[first], pack::convert<pack::Ints<width>>(math::splineStart(order, at[dim - 1])));
  }
  for (unsigned n = 0; n < block.samples.size(); ++n) {
    pack::addToNodes<dim, order>(gradient, grid.layout, stencils[n / width], static_cast<int>(n % width),
                                 block.samples[n]->derivative * block.weights[n], slab.first - planes[n],
                                 slab.end - planes[n]);
  }
}

template <int dim, int order>
void bendGrid(math::Layout layout, const WeightedSamples& block, Slab slab, float4* gradient) {
  constexpr bool bends = true;
  const int slices = math::slicesInReach(dim, order);
  for (size_t n = 0; n < block.samples.size(); ++n) {
    const Jet force = weightedForce<bends>(block, n);
    const math::Stencil stencil = math::stencilAt(order, block.samples[n]->at);
    float4* corner = gradient + math::offsetOf(&layout, dim, stencil.first);
    WX_UNROLL
    for (int k = 0; k < slices; ++k) {
      WX_UNROLL
      for (int j = 0; j <= order; ++j) {
        const int plane = stencil.first[dim - 1] + (dim > 2 ? k : j);
        if (plane < slab.first || plane >= slab.end) continue;
        std::array<float4, 3> along;
        math::rowForce(&stencil, dim, bends, &force, j, k, along.data());
        float4* row = corner + int64_t{k} * layout.sliceStride + int64_t{j} * layout.rowStride;
        WX_UNROLL
        for (int i = 0; i <= order; ++i) {
          row[i] += math::nodeForce(along.data(), bends, stencil.weights[0][i][0], stencil.weights[1][i][0],
                                    stencil.weights[2][i][0]);
        }
      }
    }
  }
}

}  // namespace

Slab slabOf(const LevelSetup& setup, std::span<const Sample> samples) {
  if (!math::isGridBasis(setup.basisOrder)) return {0, 1};
  const int axis = setup.dimension - 1;
  const auto planes = static_cast<float>(setup.geometry.grid.layout.size[axis]);
  float low = planes, high = 0;
  for (const Sample& sample : samples) {
    if (sample.isValid == 0) continue;
    low = math::lesser(sample.at[axis], low);
    high = math::greater(sample.at[axis], high);
  }
  const float reach = 0.5F * static_cast<float>(setup.basisOrder + 1);
  return {static_cast<int>(math::clamped(low - reach, 0, planes)),
          static_cast<int>(math::clamped(high + reach + 1, 0, planes))};
}

int pickSamples(const LevelSetup& setup, std::span<const Sample> samples, Slab slab, const Sample** picked) {
  const int order = setup.basisOrder, dim = setup.dimension;
  math::Box reach = setup.geometry.grid.valid;
  // A stencil covers the planes from floor(at - (order - 1) / 2) to `order` further on.
  const float lead = 0.5F * static_cast<float>(order - 1);
  reach.low[dim - 1] = std::max(reach.low[dim - 1], static_cast<float>(slab.first - order) + lead);
  reach.high[dim - 1] = std::min(reach.high[dim - 1], static_cast<float>(slab.end) + lead);
  int count = 0;
  for (const Sample& sample : samples) {
    picked[count] = &sample;
    const bool reaches = !math::isGridBasis(order) || math::isInside(&reach, dim, sample.at);
    count += sample.isValid & static_cast<int>(reaches);
  }
  return count;
}

void scatterBlock(const BlockContext& context, const WeightedSamples& block, Slab slab, float4* gradient) {
  if (context.setup.basisOrder == math::ModeBasis) return scatterOverModes(context, block, gradient);
  withDimension(context.setup.dimension, [&](auto dim) {
    withConstant<0, 3>(context.setup.basisOrder, [&](auto order) {
      withConstant<0, 1>(block.forces != nullptr ? 1 : 0, [&](auto bends) {
        withPacks([&]([[maybe_unused]] auto width) {
          if constexpr (decltype(order)::value == math::LinearBasis) {
            scatterOverLinear<dim, bends != 0>(context, block, gradient);
          } else if constexpr (decltype(bends)::value != 0) {
            bendGrid<dim, order>(context.setup.geometry.grid.layout, block, slab, gradient);
          } else {
            scatterOverGrid<dim, order, width>(context.setup.geometry.grid, block, slab, gradient);
          }
        });
      });
    });
  });
}

}  // namespace warpix
