#pragma once

// The native loops over pairs.

#include "Components/Metrics/Series/SeriesTerm.h"

namespace warpix {

constexpr int columnsPerBlock = 64;

struct PairContext {
  const LevelSetup& setup;
  int kind;
  math::SeriesData data;
  math::PairBatch batch;
  math::Pairs pairs;
};

// Draws, maps and reads the pairs of at most a block of columns.
void measureColumns(const PairContext& context, const math::SampleSet& set, int first, int end);

// Adds all weighted pairs, in order, to some layers of the gradient.
void scatterOverLayers(const PairContext& context, int firstLayer, int endLayer, math::float4* gradient);

}  // namespace warpix
