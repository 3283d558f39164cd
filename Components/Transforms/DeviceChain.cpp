#include "Components/Transforms/DeviceChain.h"

#include <algorithm>
#include <span>

#include "Common/Base/Parallel.h"
#include "Common/Compute/Frames.h"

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

Region nodesInReach(const math::ChainLink& link, const Box& at) {
  const float4 reach = math::splat(0.5F * static_cast<float>(link.order + 1) + 1);
  const float4 last = math::toFloat4(link.grid.layout.size - 1);
  const auto nodeNear = [&](float4 position) {
    return math::truncated(math::lesser4(math::greater4(position, float4{}), last));
  };
  const math::int4 low = nodeNear(at.low - reach), high = nodeNear(at.high + reach);
  Region region;
  for (int axis = 0; axis < 3; ++axis) {
    region.start[axis] = low[axis];
    region.size[axis] = std::max(high[axis] - low[axis], 0) + 1;
  }
  return region;
}

template <class Visit>
void forEachNodeRow(const std::vector<float4>& nodes, const math::Layout& layout, const Region& region,
                    Visit visit) {
  for (int z = 0; z < region.size[2]; ++z) {
    for (int y = 0; y < region.size[1]; ++y) {
      visit(std::span(nodes).subspan(math::offsetOf(&layout, 3, toInt4(region.start) + math::int4{0, y, z}),
                                     region.size[0]));
    }
  }
}

}  // namespace

math::NodeGrid nodeGridOf(const Geometry& geometry, int order) {
  const Vector low = Vector::Constant((order - 1) / 2.0);
  return {{toFloat4(low), toFloat4(Vector(toVector(geometry.size) - Vector::Ones() - low))},
          layoutOf(geometry.size)};
}

std::vector<float4> packNodes(const DisplacementGrid& grid) {
  std::vector<float4> nodes(grid.geometry.voxelCount());
  const int dimension = grid.geometry.dimension;
  parallelFor(std::ssize(nodes), 32768, [&](int64_t begin, int64_t end) {
    for (int64_t node = begin; node < end; ++node) {
      for (int axis = 0; axis < dimension; ++axis)
        nodes[node][axis] = static_cast<float>(grid.values[node * dimension + axis]);
    }
  });
  return nodes;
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

Box locateBounds(const math::Frame& frame, const Box& indices, const Box& shifts) {
  const Box fromIndex = multiplyBounds(frame.fromIndex, indices);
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
  dimension_ = grid.geometry.dimension;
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
      const AffineMap& toWorld = composes ? placed.unshifted : indexToWorld;
      math::Frame toGrid = frameOf(packed.worldToGrid, toWorld);
      placed.gridOffsets.push_back(packed.worldToGrid(toWorld.offset));
      if (!composes) toGrid.fromShift = {};
      placed.links.push_back({toGrid, {}, packed.grid, packed.order, {}});
      onward = Matrix::Identity();
    }
    if (!placed.links.empty()) placed.links.back().onward = toMatrix3(onward);
  }
  return placed;
}

// A spline stays within the range of the nodes that reach it, and is zero outside its grid.
DeviceChain::Reach DeviceChain::reachOf(const PlacedChain& placed, const Box& indices) const {
  Reach reach;
  for (const math::ChainLink& link : placed.links) {
    const Box at = locateBounds(link.toGrid, indices, reach.shifts);
    const bool staysInside = math::isInsideBy(&link.grid.valid, dimension_, at.low, 0.01F) &&
                             math::isInsideBy(&link.grid.valid, dimension_, at.high, 0.01F);
    Box added = staysInside ? Box{math::splat(INFINITY), math::splat(-INFINITY)} : Box{};
    forEachNodeRow(nodes_, link.grid.layout, reach.nodes.emplace_back(nodesInReach(link, at)),
                   [&](std::span<const float4> row) {
                     for (const float4 node : row)
                       added = {math::lesser4(node, added.low), math::greater4(node, added.high)};
                   });
    reach.shifts =
        multiplyBounds(link.onward, {reach.shifts.low + added.low, reach.shifts.high + added.high});
  }
  return reach;
}

std::vector<float4> DeviceChain::cropNodes(const Reach& reach, PlacedChain& placed) const {
  std::vector<float4> kept;
  for (size_t i = 0; i < placed.links.size(); ++i) {
    math::NodeGrid& grid = placed.links[i].grid;
    const Region& region = reach.nodes[i];
    const int64_t start = std::ssize(kept);
    forEachNodeRow(nodes_, grid.layout, region,
                   [&](std::span<const float4> row) { kept.insert(kept.end(), row.begin(), row.end()); });

    // The nodes keep their indices, and positions that would read a dropped one are outside.
    const float4 first = math::toFloat4(toInt4(region.start));
    const math::NodeGrid part = nodeGridOf({.size = region.size}, placed.links[i].order);
    grid.valid = {math::greater4(grid.valid.low, part.valid.low + first),
                  math::lesser4(grid.valid.high, part.valid.high + first)};
    grid.layout = part.layout;
    grid.layout.start = start - math::offsetOf(&part.layout, 3, toInt4(region.start));
  }
  return kept;
}

void DeviceChain::localise(const Reach& reach, PlacedChain& placed) const {
  for (size_t i = 0; i < placed.links.size(); ++i) {
    math::ChainLink& link = placed.links[i];
    // The valid box must still end above zero.
    const math::int4 lastOrigin = grids_[i].grid.layout.size - link.order - 2;
    math::int4 origin{};
    for (int axis = 0; axis < dimension_; ++axis) {
      origin[axis] = std::max(std::min(static_cast<int>(reach.nodes[i].start[axis]), lastOrigin[axis]), 0);
      if (origin[axis] > 0)
        link.toGrid.offset[axis] = static_cast<float>(placed.gridOffsets[i][axis] - origin[axis]);
    }
    link.grid.valid = {link.grid.valid.low - math::toFloat4(origin),
                       link.grid.valid.high - math::toFloat4(origin)};
    link.grid.layout.start = math::offsetOf(&link.grid.layout, 3, origin);
  }
}

}  // namespace warpix
