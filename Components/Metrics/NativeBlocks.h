#pragma once

// The native stages of a sampled metric, each over one block of samples.

#include <span>

#include "Components/Metrics/MetricMath.h"
#include "Components/Metrics/Term.h"

namespace warpix {

// Enough to hide the latency of the image reads, which are prefetched a stage ahead.
constexpr int samplesPerBlock = 128;

struct BlockContext {
  const LevelSetup& setup;
  math::TermData data;
  math::LinearNodes linear;
};

// At the present parameters.
BlockContext blockContextOf(const LevelSetup& setup, const TermBuffers& buffers);

// These fill `samples` with those from number `first` on, and return how many the sampler could draw.
// There must be room for a whole block. `fixedValues` are null, or those of readFixedValues(). With
// `forces`, the moving values are weighed by volume.
int measureImageBlock(const BlockContext& context, const math::SampleSet& set, int64_t first,
                      std::span<math::Sample> samples, const float* fixedValues, math::Jet* forces);
int measureBendingBlock(const BlockContext& context, const math::SampleSet& set, int64_t first,
                        std::span<math::Sample> samples, math::Jet* forces);

// Whether successive samples lie near each other, and at much the same places in all sets.
bool followsPath(const BlockContext& context, const math::SampleSet& set);

// The fixed image's values of up to a block of samples. There must be room for whole packs.
void readFixedValues(const BlockContext& context, const math::SampleSet& set, int64_t first,
                     std::span<float> values);

// The planes [first, end) along a node grid's last axis.
struct Slab {
  int first, end;
};

// The planes that the valid samples reach; the one plane 0 without a grid.
Slab slabOf(const LevelSetup& setup, std::span<const math::Sample> samples);

// Keeps the valid samples that reach the slab, and returns their number.
int pickSamples(const LevelSetup& setup, std::span<const math::Sample> samples, Slab slab,
                const math::Sample** picked);

struct WeightedSamples {
  std::span<const math::Sample* const> samples;
  const float* weights;
  // For a metric with jets, the force of sample `base + i` is forces[i]. Otherwise it is the sample's
  // derivative.
  const math::Sample* base;
  const math::Jet* forces;
};

void scatterBlock(const BlockContext& context, const WeightedSamples& block, Slab slab,
                  math::float4* gradient);

}  // namespace warpix
