#pragma once

// GridMath.h's and ChainMath.h's displacements, for a pack of points.

#include "Components/Interpolators/PackInterpolation.h"
#include "Components/Transforms/ChainMath.h"

namespace warpix::pack {

// Where the nodes that reach each point begin, and their weights.
template <int width>
struct Stencils {
  Points<width> alongX, alongY, alongZ;
  Ints<width> offset, isInside;
};

template <int dim, int order, int width>
WX_INLINE Stencils<width> stencilsAt(const math::NodeGrid& grid, const Points<width>& at) {
  const Support<width> support = supportOf<dim>(grid.layout, order, at, isInside<dim>(grid.valid, at));
  return {support.weights(order, 0), support.weights(order, 1), support.weights(order, 2), support.offset,
          support.isWhole};
}

// The taps of a row that are taken two at a time.
template <int order, int width>
constexpr int pairedTaps = width == 8 ? (order + 1) / 2 * 2 : 0;

// The sum over point i's rows of the one or two nodes that fill `Nodes`.
template <class Nodes, int dim, int order, int width>
WX_INLINE Nodes sumOfRows(const math::float4* corner, const math::Layout& layout,
                          const Stencils<width>& stencils, int i) {
  constexpr int slices = dim > 2 ? order + 1 : 1;
  Nodes sum{};
  WX_UNROLL
  for (int k = 0; k < slices; ++k) {
    const math::float4* slice = corner + int64_t{k} * layout.sliceStride;
    Nodes plane = load<Nodes>(slice) * stencils.alongY[0][i];
    WX_UNROLL
    for (int j = 1; j <= order; ++j)
      plane += load<Nodes>(slice + int64_t{j} * layout.rowStride) * stencils.alongY[j][i];
    sum = dim == 2 ? plane : k == 0 ? plane * stencils.alongZ[0][i] : sum + plane * stencils.alongZ[k][i];
  }
  return sum;
}

// `meanwhile(i)` is called between the points, to spread a caller's prefetches out.
template <int dim, int order, int width, class Meanwhile>
WX_INLINE Points<width> gridShift(const math::float4* nodes, const math::Layout& layout,
                                  const Stencils<width>& stencils, const Meanwhile& meanwhile) {
  Points<width> shift = zeros<width>();
  if (bitsOf<width>(stencils.isInside) == 0) return shift;
  // A point's two halves are added later, which keeps its chain of sums short.
  std::array<std::array<math::float4, 2>, width> halves;
#pragma GCC unroll 1  // so that each weight is broadcast from memory
  for (int i = 0; i < width; ++i) {
    const math::float4* corner = nodes + layout.start + stencils.offset[i];
    meanwhile(i);
    if constexpr (width == 8) {
      const auto first = sumOfRows<Floats<8>, dim, order>(corner, layout, stencils, i);
      Floats<8> sum = first * twoFills(stencils.alongX[0][i], stencils.alongX[1][i]);
      if (order == 3)
        sum += sumOfRows<Floats<8>, dim, order>(corner + 2, layout, stencils, i) *
               twoFills(stencils.alongX[2][i], stencils.alongX[3][i]);
      store(&halves[i][0], sum);
      if (order == 2)
        halves[i][1] +=
            sumOfRows<math::float4, dim, order>(corner + 2, layout, stencils, i) * stencils.alongX[2][i];
    } else {
      math::float4 sum{};
      WX_UNROLL
      for (int tap = 0; tap <= order; ++tap)
        sum +=
            sumOfRows<math::float4, dim, order>(corner + tap, layout, stencils, i) * stencils.alongX[tap][i];
      halves[i][0] = sum;
    }
  }
  const Points<width> sums =
      gather<width>([&](int i) { return width == 8 ? halves[i][0] + halves[i][1] : halves[i][0]; });
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis) shift[axis] = stencils.isInside != 0 ? sums[axis] : Floats<width>{};
  return shift;
}

// The transpose of gridShift(), for point i and the planes [first, end) of its stencil's last axis.
template <int dim, int order, int width>
WX_INLINE void addToNodes(math::float4* nodes, const math::Layout& layout, const Stencils<width>& stencils,
                          int i, math::float4 force, int first, int end) {
  math::float4* corner = nodes + layout.start + stencils.offset[i];
  const auto addToColumn = [&]<class Nodes>(int tap, Nodes share) {
    const Points<width>& outer = dim > 2 ? stencils.alongZ : stencils.alongY;
    Nodes rows[order + 1];
    constexpr int rowCount = dim > 2 ? order + 1 : 1;
    WX_UNROLL
    for (int j = 0; j < rowCount; ++j) rows[j] = dim > 2 ? share * stencils.alongY[j][i] : share;
    WX_UNROLL
    for (int plane = 0; plane <= order; ++plane) {
      if (plane < first || plane >= end) continue;
      const float weight = outer[plane][i];
      math::float4* start = corner + tap + int64_t{plane} * (dim > 2 ? layout.sliceStride : layout.rowStride);
      WX_UNROLL
      for (int j = 0; j < rowCount; ++j) {
        math::float4* row = start + int64_t{j} * layout.rowStride;
        store(row, load<Nodes>(row) + rows[j] * weight);
      }
    }
  };
  constexpr int paired = pairedTaps<order, width>;
  WX_UNROLL
  for (int tap = 0; tap < paired; tap += 2)
    addToColumn(tap, joined(force, force) * twoFills(stencils.alongX[tap][i], stencils.alongX[tap + 1][i]));
  WX_UNROLL
  for (int tap = paired; tap <= order; ++tap) addToColumn(tap, force * stencils.alongX[tap][i]);
}

// `nearJump` gains the points that are within `tolerance` of one.
template <int dim, int width>
WX_INLINE Points<width> chainShift(const math::ChainLink* links, int count, const math::float4* nodes,
                                   const Points<width>& index, float tolerance, Ints<width>& nearJump) {
  Points<width> shift = zeros<width>();
  for (const math::ChainLink* link = links; link < links + count; ++link) {
    const math::NodeGrid& grid = link->grid;
    const Points<width> at = locate<dim>(link->toGrid, index, shift);
    Points<width> own;
    if (link->order == 3) {
      nearJump |= isInside<dim>(grid.valid, at, -tolerance) & ~isInside<dim>(grid.valid, at, tolerance);
      own = gridShift<dim, 3>(nodes, grid.layout, stencilsAt<dim, 3>(grid, at), [](int) {});
    } else {
      std::array<math::float4, width> points;
      scatter(at, [&](int i, math::float4 point) { points[i] = point; });
      for (int i = 0; i < width; ++i) {
        if (math::isNearJump(&grid.valid, dim, link->order, points[i], tolerance)) nearJump[i] = -1;
        points[i] = math::linkJet(nodes, &grid, dim, link->order, points[i]).value;
      }
      own = gather<width>([&](int i) { return points[i]; });
    }
    shift = multiply<dim>(link->onward, add<dim>(shift, own));
  }
  return shift;
}

}  // namespace warpix::pack
