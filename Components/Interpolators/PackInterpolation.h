#pragma once

// InterpolationMath.h's sums, for a pack of points. Placing the points and reading the pixels are two
// steps, so that a caller can prefetch in between, and the core never waits for an address.

#include "Common/Compute/Pack.h"
#include "Components/Interpolators/InterpolationMath.h"

namespace warpix::pack {

// The elements of a grid that reach each point of a pack.
template <int width>
struct Support {
  Points<width> fraction;
  Ints<width> offset;   // of the first, from the layout's start
  Ints<width> isWhole;  // all of them are in the grid; other points get its corner

  // A row per tap.
  Points<width> weights(int order, int axis, int derivative = 0) const {
    Points<width> taps = zeros<width>();
    math::splineWeights(order, derivative, fraction[axis], taps.rows);
    return taps;
  }
};

template <int dim, int width>
WX_INLINE Support<width> supportOf(const math::Layout& layout, int order, const Points<width>& at,
                                   Ints<width> isWhole) {
  // Member by member: GCC would clear a braced one with a slow string instruction, and copy it in pieces.
  Support<width> support;
  support.isWhole = isWhole;
  support.offset = Ints<width>{};
  WX_UNROLL
  for (int axis = 0; axis < 4; ++axis) {
    const Floats<width> start =
        axis < dim ? (Floats<width>)((Ints<width>)math::splineStart(order, at[axis]) & isWhole)
                   : Floats<width>{};
    const auto first = convert<Ints<width>>(start);
    support.fraction[axis] = start - convert<Floats<width>>(first);
    support.offset += axis == 0 ? first : first * (axis == 1 ? layout.rowStride : layout.sliceStride);
  }
  return support;
}

// A point is whole here if its rows can be loaded without meeting a border: at order 2, with a fourth tap.
template <int dim, int width>
WX_INLINE Support<width> pixelSupportOf(const math::Layout& layout, int order, const Points<width>& at,
                                        Ints<width> wanted) {
  const math::int4 spare{order == 2 ? 1 : 0};
  const math::float4 end = math::toFloat4(layout.size - order - spare);
  if (dim > 2 && int64_t{layout.size[2]} * layout.sliceStride > INT32_MAX) wanted = Ints<width>{};
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis) {
    const Floats<width> start = math::splineStart(order, at[axis]);
    wanted &= (start >= 0) & (start < end[axis]);
  }
  return supportOf<dim>(layout, order, at, wanted);
}

// Asks for the rows around a point. Of a wide support, those are the middle ones.
template <int dim>
WX_INLINE void prefetchRows(const float* corner, const math::Layout& layout) {
  WX_UNROLL
  for (int row = 0; row < 2 * (dim - 1); ++row)
    __builtin_prefetch(corner + int64_t{row / 2} * layout.sliceStride + int64_t{row % 2} * layout.rowStride);
}

template <int width>
struct Interpolated {
  Floats<width> value;
  Points<width> derivative;
};

// With two taps a row, the pixels are sorted into lanes at once, and then halved axis by axis.
template <int dim, int width>
WX_INLINE Interpolated<width> sumLinearTaps(const float* pixels, const math::Layout& layout,
                                            const Support<width>& support) {
  const auto between = [&](const Interpolated<width>& low, const Interpolated<width>& high, int axis) {
    Interpolated<width> result = low;
    result.derivative[axis] = high.value - low.value;
    result.value += result.derivative[axis] * support.fraction[axis];
    for (int a = 0; a < 2; ++a) {
      if (a < axis) result.derivative[a] += (high.derivative[a] - low.derivative[a]) * support.fraction[axis];
    }
    return result;
  };
  const auto inRow = [&](const float* row) {
    const auto twoPoints = [&](int i) {
      return loadPairs(row + support.offset[i], row + support.offset[i + 1]);
    };
    const Floats<width> early = quadsOf<width>(0, twoPoints), late = quadsOf<width>(2, twoPoints);
    return between({shuffleQuads<width, 0, 2, 4, 6>(early, late), zeros<width>()},
                   {shuffleQuads<width, 1, 3, 5, 7>(early, late), zeros<width>()}, 0);
  };
  const auto inSlice = [&](const float* slice) {
    return between(inRow(slice), inRow(slice + layout.rowStride), 1);
  };
  return dim == 2 ? inSlice(pixels) : between(inSlice(pixels), inSlice(pixels + layout.sliceStride), 2);
}

// Orders 2 and 3. Each point's rows are summed as a quad of taps, and weighted along x last.
template <int dim, int order, int width>
WX_INLINE Interpolated<width> sumQuadsOfTaps(const float* pixels, const math::Layout& layout,
                                             const Support<width>& support) {
  const Points<width> alongY = support.weights(order, 1), derivativesY = support.weights(order, 1, 1);
  const Points<width> alongZ = support.weights(order, 2), derivativesZ = support.weights(order, 2, 1);
  constexpr int slices = dim > 2 ? order + 1 : 1;
  Points<width> sums = zeros<width>(), sumsY = sums, sumsZ = sums;
  WX_UNROLL
  for (int i = 0; i < 4; ++i) {
    WX_UNROLL
    for (int k = 0; k < slices; ++k) {
      Floats<width> plane{}, planeY{};
      WX_UNROLL
      for (int j = 0; j <= order; ++j) {
        const float* row = pixels + int64_t{k} * layout.sliceStride + int64_t{j} * layout.rowStride;
        const auto taps =
            quadsOf<width>(i, [&](int point) { return math::loadFour(row + support.offset[point]); });
        plane += taps * fillQuads<width>(alongY[j], i);
        planeY += taps * fillQuads<width>(derivativesY[j], i);
      }
      sums[i] += dim > 2 ? plane * fillQuads<width>(alongZ[k], i) : plane;
      sumsY[i] += dim > 2 ? planeY * fillQuads<width>(alongZ[k], i) : planeY;
      if (dim > 2) sumsZ[i] += plane * fillQuads<width>(derivativesZ[k], i);
    }
  }
  const auto total = [](const Points<width>& quads, const Points<width>& weights) {
    const Points<width> taps = transposed(quads);
    Floats<width> sum = taps[0] * weights[0];
    WX_UNROLL
    for (int i = 1; i <= order; ++i) sum += taps[i] * weights[i];
    return sum;
  };
  const Points<width> alongX = support.weights(order, 0);
  return {total(sums, alongX),
          {{total(sums, support.weights(order, 0, 1)), total(sumsY, alongX),
            dim > 2 ? total(sumsZ, alongX) : Floats<width>{}, Floats<width>{}}}};
}

// Orders 0 to 3. Only the whole points get anything of use. A caller that ignores the derivative does not pay
// for it.
template <int dim, int order, int width>
WX_INLINE Interpolated<width> interpolateWhole(const float* pixels, const math::Layout& layout,
                                               const Support<width>& support) {
  pixels += layout.start;
  if (bitsOf<width>(support.isWhole) == 0) return {Floats<width>{}, zeros<width>()};
  if constexpr (order == 0) {
    const Ints<width>& at = support.offset;
    return {quadsOf<width>(
                0,
                [&](int i) {
                  return math::float4{pixels[at[i]], pixels[at[i + 1]], pixels[at[i + 2]], pixels[at[i + 3]]};
                }),
            zeros<width>()};
  } else if constexpr (order == 1) {
    return sumLinearTaps<dim>(pixels, layout, support);
  } else {
    return sumQuadsOfTaps<dim, order>(pixels, layout, support);
  }
}

constexpr int highestOrder = 3;

}  // namespace warpix::pack
