#pragma once

#include "Components/Metrics/NativeBlocks.h"
#include "Components/Transforms/PackGrid.h"

namespace warpix {

// As math::placeInBasis(), for a pack of samples.
template <int dim, int order, int width>
WX_INLINE pack::Points<width> placesInBasis(const BlockContext& context, const pack::Points<width>& index,
                                            const pack::Points<width>& shift) {
  const math::TermSetup& setup = context.setup.geometry;
  const pack::Points<width> at = pack::locate<dim>(setup.toBasis, index, shift);
  if (!math::slides(&setup, order)) return at;
  return pack::gather<width>(
      [&](int i) { return math::placeInBasis(&setup, &context.data, dim, order, at.point(i)); });
}

}  // namespace warpix
