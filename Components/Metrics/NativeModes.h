#pragma once

// The native loops over ModeMath.h. They are compiled once, apart from the loops that call them.

#include "Components/Metrics/NativeBlocks.h"
#include "Components/Transforms/PackGrid.h"

namespace warpix {

// Replaces each place by its shift.
void shiftByModes(const math::float4* table, int dimension, std::span<math::float4> places);

template <int dim, int width>
pack::Points<width> modeShiftsAt(const math::float4* table, const pack::Points<width>& at) {
  std::array<math::float4, width> own;
  pack::scatter(at, [&](int i, math::float4 place) { own[i] = place; });
  shiftByModes(table, dim, own);
  return pack::gather<width>([&](int i) { return own[i]; });
}

void scatterOverModes(const BlockContext& context, const WeightedSamples& block, math::float4* gradient);

}  // namespace warpix
