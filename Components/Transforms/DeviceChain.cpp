#include "Components/Transforms/DeviceChain.h"

#include <algorithm>

#include "Common/Frames.h"
#include "Common/Parallel.h"

namespace warpix {
namespace {

using math::Box;
using math::float4;

// Copies the nodes with `margin` repeats of the edge around them.
void copyNodes(const DisplacementGrid& grid, int64_t margin, const Index& size, float4* nodes) {
  const int dimension = grid.geometry.dimension;
  const Index& own = grid.geometry.size;
  const auto source = [&](int axis, int64_t i) { return std::clamp<int64_t>(i - margin, 0, own[axis] - 1); };
  parallelFor(size[1] * size[2], 1 + 32768 / size[0], [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t rowStart = (source(2, row / size[1]) * own[1] + source(1, row % size[1])) * own[0];
      for (int64_t x = 0; x < size[0]; ++x) {
        const double* values = &grid.values[(rowStart + source(0, x)) * dimension];
        nodes[row * size[0] + x] = float4{static_cast<float>(values[0]), static_cast<float>(values[1]),
                                          dimension > 2 ? static_cast<float>(values[2]) : 0};
      }
    }
  });
}

Box multiplyBounds(const math::Matrix3& matrix, const Box& box) {
  Box product{};
  for (int axis = 0; axis < 3; ++axis) {
    const float4 a = matrix.columns[axis] * box.low[axis], b = matrix.columns[axis] * box.high[axis];
    product.low += math::lesser4(a, b);
    product.high += math::greater4(a, b);
  }
  return product;
}

// A spline stays within the range of the nodes that reach it.
Box displacementBounds(const std::vector<float4>& nodes, const math::ChainLink& link, int dimension,
                       const Box& at) {
  const math::Layout& layout = link.grid.layout;
  const float4 reach = math::splat(0.5F * static_cast<float>(link.order + 1));
  const float4 last = math::toFloat4(layout.size - 1);
  const auto nodeNear = [&](float4 position) {
    return math::truncated(math::lesser4(math::greater4(position, float4{}), last));
  };
  const math::int4 low = nodeNear(at.low - reach), high = nodeNear(at.high + reach);
  const bool staysInside = math::isInsideBy(&link.grid.valid, dimension, at.low, 0.01F) &&
                           math::isInsideBy(&link.grid.valid, dimension, at.high, 0.01F);
  Box bounds = staysInside ? Box{math::splat(INFINITY), math::splat(-INFINITY)} : Box{};
  for (int z = low[2]; z <= high[2]; ++z) {
    for (int y = low[1]; y <= high[1]; ++y) {
      const float4* row = &nodes[math::offsetOf(&layout, 3, math::int4{0, y, z})];
      for (int x = low[0]; x <= high[0]; ++x)
        bounds = {math::lesser4(row[x], bounds.low), math::greater4(row[x], bounds.high)};
    }
  }
  return bounds;
}

}  // namespace

math::NodeGrid nodeGridOf(const Geometry& geometry, int order) {
  const Vector low = Vector::Constant((order - 1) / 2.0);
  return {{toFloat4(low), toFloat4(Vector(toVector(geometry.size) - Vector::Ones() - low))},
          layoutOf(geometry.size)};
}

std::vector<float4> packNodes(const DisplacementGrid& grid) {
  std::vector<float4> nodes(grid.geometry.voxelCount());
  copyNodes(grid, 0, grid.geometry.size, nodes.data());
  return nodes;
}

Box locateBounds(const math::Frame& frame, const Vector& lastIndex, const Box& shifts) {
  const Box fromIndex = multiplyBounds(frame.fromIndex, {float4{}, toFloat4(lastIndex)});
  const Box fromShift = multiplyBounds(frame.fromShift, shifts);
  return {frame.offset + fromIndex.low + fromShift.low, frame.offset + fromIndex.high + fromShift.high};
}

DeviceChain::DeviceChain(TransformChain chain) : chain_(std::move(chain)) {
  for (const TransformChain::Link& link : chain_.links) {
    if (const DisplacementGrid* grid = link.transform->grid()) pack(*grid);
  }
}

// With its edge repeated once, a deformation field is a spline like any other.
void DeviceChain::pack(const DisplacementGrid& grid) {
  const int margin = grid.border == DisplacementGrid::Border::Clamp ? 1 : 0;
  Region padded = grid.geometry.whole(), inner = padded;
  for (int axis = 0; axis < grid.geometry.dimension; ++axis) {
    padded.start[axis] = -margin;
    padded.size[axis] += int64_t{2} * margin;
    inner.start[axis] = margin;
  }
  const Geometry geometry = grid.geometry.cropped(padded);
  math::NodeGrid packed = nodeGridOf(geometry, grid.order);
  if (margin > 0) packed.valid = bufferBoxOf(inner);
  packed.layout.start = std::ssize(nodes_);
  nodes_.resize(nodes_.size() + geometry.voxelCount());
  copyNodes(grid, margin, geometry.size, &nodes_[packed.layout.start]);
  grids_.push_back({worldToIndex(geometry), packed, grid.order});
}

PlacedChain DeviceChain::place(const AffineMap& indexToWorld) const {
  PlacedChain placed{{}, indexToWorld};
  Matrix onward = Matrix::Identity();
  for (const TransformChain::Link& link : chain_.links) {
    const bool composes = link.combination == Combination::Compose;
    if (const std::optional<AffineMap> affine = link.transform->affine()) {
      if (composes) {
        placed.unshifted = affine->after(placed.unshifted);
        onward = affine->linear * onward;
      } else {
        const AffineMap moved = affine->after(indexToWorld);
        placed.unshifted.linear += moved.linear - indexToWorld.linear;
        placed.unshifted.offset += moved.offset - indexToWorld.offset;
      }
    } else {
      const PackedGrid& packed = grids_.at(placed.links.size());
      math::Frame toGrid = frameOf(packed.worldToGrid, composes ? placed.unshifted : indexToWorld);
      if (!composes) toGrid.fromShift = {};
      placed.links.push_back({toGrid, {}, packed.grid, packed.order, {}});
      onward = Matrix::Identity();
    }
    if (!placed.links.empty()) placed.links.back().onward = toMatrix3(onward);
  }
  return placed;
}

Box DeviceChain::shiftBounds(const PlacedChain& placed, const Vector& lastIndex) const {
  Box shifts{};
  for (const math::ChainLink& link : placed.links) {
    const int dimension = link.grid.layout.size[2] > 1 ? 3 : 2;
    const Box added =
        displacementBounds(nodes_, link, dimension, locateBounds(link.toGrid, lastIndex, shifts));
    shifts = multiplyBounds(link.onward, {shifts.low + added.low, shifts.high + added.high});
  }
  return shifts;
}

}  // namespace warpix
