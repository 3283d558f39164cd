#include "Jobs/TransformFiles/AntsForm.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "Common/Base/Parallel.h"
#include "Common/IO/Placement.h"
#include "Common/Image/Coordinates.h"
#include "Common/Image/Regions.h"
#include "Components/Inverses/NestedTransform.h"
#include "Components/Transforms/ChainParts.h"
#include "Components/Transforms/GridTransforms.h"

namespace warpix {
namespace {

constexpr double rounding = 1e-3;  // of a header, in degrees or voxels
// A node takes 24 bytes. Nodes half a voxel apart are only worth it in a small file.
constexpr double mostNodes = 2e7, mostNodesAtHalves = 4e6;

AffineMap productOf(std::span<const AffineMap> maps) {
  AffineMap product;
  for (const AffineMap& map : maps) product = map.after(product);
  return product;
}

// A field that was fitted after linear stages lies where those take the fixed grid. This counts them.
size_t countOfStagesBehind(const Geometry& field, std::span<const AffineMap> before) {
  for (size_t count = before.size(); count > 0; --count) {
    const AffineMap back = productOf(before.last(count)).inverse();
    if (back.linear.allFinite() && skewOf(mappedGrid(field, back)) < rounding) return count;
  }
  return 0;
}

// Into how many parts each cell is cut along each axis, so that the voxels' centres are nodes if they can be.
Vector partsOfCell(const Geometry& field, const Geometry& fixed) {
  const AffineMap toVoxel = worldToIndex(fixed).after(indexToWorld(field));
  const auto isWhole = [](double value) { return std::abs(value - std::round(value)) < rounding; };
  Vector parts = Vector::Ones(), atHalves = parts;
  for (int axis = 0; axis < field.dimension; ++axis) {
    const double voxels = toVoxel.linear.col(axis).norm();
    parts[axis] = std::max(std::round(voxels), 1.0);
    atHalves[axis] = parts[axis] * (isWhole(voxels) && isWhole(toVoxel.offset[axis] + 0.5) ? 2 : 1);
  }
  const auto cells = static_cast<double>(field.voxelCount());
  return cells * atHalves.prod() <= mostNodesAtHalves ? atHalves
         : cells * parts.prod() <= mostNodes          ? parts
                                                      : Vector::Ones();
}

// The field that does before `linear` what this one does after it.
std::shared_ptr<const TransformBase> fieldBefore(const AffineMap& linear, const TransformBase& field,
                                                 const std::optional<Geometry>& fixed) {
  const Geometry& own = field.grid()->geometry;
  const AffineMap back = linear.inverse(), toWorld = indexToWorld(own);
  Geometry grid = mappedGrid(own, back);
  const Vector parts = fixed ? partsOfCell(grid, *fixed) : Vector::Ones();
  // A field repeats its outer nodes for half a cell.
  const Vector margin = (parts / 2).array().floor(), last = toVector(own.size) - Vector::Ones();
  const Vector origin = indexToWorld(grid)(-margin.cwiseQuotient(parts));
  for (int axis = 0; axis < grid.dimension; ++axis) {
    grid.size[axis] = static_cast<int64_t>(last[axis] * parts[axis] + 2 * margin[axis]) + 1;
    grid.spacing[axis] /= parts[axis];
    grid.origin[axis] = origin[axis];
  }
  const Image moved({grid, PixelType::Float64, grid.dimension});
  parallelFor(grid.voxelCount(), 4096, [&](int64_t begin, int64_t end) {
    for (int64_t node = begin; node < end; ++node) {
      const Vector index = (toVector(voxelOf(grid.whole(), node)) - margin).cwiseQuotient(parts);
      const Vector point = toWorld(index.cwiseMax(0).cwiseMin(last));
      const Vector shift = back.linear * (field.map(point) - point);
      std::copy_n(shift.data(), grid.dimension, &moved.values<double>()[node * grid.dimension]);
    }
  });
  return std::make_shared<DeformationFieldTransform>("", moved, 1);
}

}  // namespace

TransformChain inAntsForm(const TransformChain& chain, int dimension, const std::optional<Geometry>& fixed) {
  TransformChain plain;
  std::vector<AffineMap> waiting;
  const auto takeWaiting = [&](size_t count) {
    if (count > 0)
      plain.links.push_back(chainOf(productOf(std::span(waiting).first(count)), dimension).links.front());
    waiting.erase(waiting.begin(), waiting.begin() + static_cast<ptrdiff_t>(count));
  };
  // After another link, the chain's own are all composed.
  const TransformChain composed = followedBy(chainOf({}, dimension), loadedWhole(chain), dimension);
  for (const auto& [transform, combination] : std::span(composed.links).subspan(1)) {
    if (const std::optional<AffineMap> map = transform->affine()) {
      waiting.push_back(*map);
      continue;
    }
    const DisplacementGrid& grid = *transform->grid();
    const bool isField = grid.border == DisplacementGrid::Border::Clamp;
    takeWaiting(waiting.size() - (isField ? countOfStagesBehind(grid.geometry, waiting) : 0));
    plain.links.push_back({isField ? fieldBefore(productOf(waiting), *transform, fixed) : transform});
  }
  takeWaiting(waiting.size());
  return plain;
}

}  // namespace warpix
