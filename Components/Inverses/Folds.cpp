#include "Components/Inverses/Folds.h"

#include <cmath>
#include <limits>

#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct Part {
  Vector centre;
  Bounds target;
};

Vector nodeAt(const DisplacementGrid& nodes, int64_t offset) {
  const int dimension = nodes.geometry.dimension;
  Vector node = Vector::Zero();
  for (int axis = 0; axis < dimension; ++axis) node[axis] = nodes.values[offset * dimension + axis];
  return node;
}

// A spline's derivative is a mean of the differences between the nodes in reach. That bounds each entry
// of the Jacobian, and mostly proves that no matrix within those bounds is singular.
bool cannotFoldIn(const SmoothChain::Grid& grid, const Index& cell) {
  const DisplacementGrid& nodes = *grid.transform->grid();
  const Geometry& geometry = nodes.geometry;
  Matrix middle = grid.toWorld.linear;
  Matrix radius = Matrix::Zero();
  int64_t stride = 1;
  for (int axis = 0; axis < geometry.dimension; stride *= geometry.size[axis++]) {
    Index last = cell;
    for (int other = 0; other < geometry.dimension; ++other)
      last[other] += nodes.order - (other == axis ? 1 : 0);
    Bounds range;
    forEachIndex(cell, last, [&](const Index& at) {
      const int64_t offset = offsetIn(geometry.size, at);
      range.include(nodeAt(nodes, offset + stride) - nodeAt(nodes, offset));
    });
    middle.col(axis) += range.centre();
    radius.col(axis) = (range.high - range.low) / 2;
  }
  if (!(determinantOf(grid.toIndex.linear * middle) > 0)) return false;
  // The largest row sum of any power bounds the spectral radius.
  const Matrix spread = inverseOf(middle).cwiseAbs() * radius;
  return (spread * (spread * spread.rowwise().sum())).maxCoeff() < 1;
}

// Samples one cell of a grid on a lattice, and keeps the parts between samples that may fold.
void findPartsIn(const SmoothChain& chain, const SmoothChain::Grid& grid, const Index& cell,
                 std::vector<Part>& parts) {
  const int dimension = grid.transform->grid()->geometry.dimension;
  const int order = grid.transform->grid()->order;
  const int steps = order == 1 && chain.grids().size() == 1 ? 1 : 4;
  constexpr double inset = 1e-6;  // at order 1, the Jacobian jumps between cells
  const Vector ones = toVector(onAxes(dimension, 1));
  const auto pointAt = [&](const Vector& step) {
    return grid.toStart(toVector(cell) + ones * (0.5 * (order - 1) + inset) + step * (1 - 2 * inset) / steps);
  };
  const double orientation = std::copysign(1.0, determinantOf(chain.linearPart().linear));
  std::vector<std::pair<Vector, double>> samples;
  forEachIndex({}, onAxes(dimension, steps), [&](const Index& step) {
    Matrix jacobian;
    const Vector target = chain.map(pointAt(toVector(step)), 0, &jacobian);
    samples.emplace_back(target, orientation * determinantOf(jacobian));
  });
  const Index lattice = onAxes(dimension, steps + 1, 1);
  std::vector<Vector> corners;
  forEachIndex({}, onAxes(dimension, steps - 1), [&](const Index& step) {
    double least = infinity;
    double most = -infinity;
    corners.clear();
    forEachIndex({}, onAxes(dimension, 1), [&](const Index& corner) {
      const auto& [target, volume] = samples[offsetIn(lattice, step) + offsetIn(lattice, corner)];
      corners.push_back(target);
      least = std::min(least, volume);
      most = std::max(most, volume);
    });
    // The determinant may dip between the samples, the more so the more it varies.
    if (least <= 0.25 * (most - least)) {
      parts.push_back({pointAt(toVector(step) + ones / 2), roomyBoxAround(corners, dimension)});
    }
  });
}

// By the last axis of the grid, so that the order does not depend on threads.
std::vector<std::vector<Part>> findParts(const SmoothChain& chain, const SmoothChain::Grid& grid) {
  const DisplacementGrid& nodes = *grid.transform->grid();
  const int top = nodes.geometry.dimension - 1;
  const bool standsAlone = chain.grids().size() == 1 && chain.linearPart().linear.isIdentity(0);
  Index lastCell{};
  for (int axis = 0; axis <= top; ++axis) lastCell[axis] = nodes.geometry.size[axis] - 1 - nodes.order;
  std::vector<std::vector<Part>> slices(std::max<int64_t>(lastCell[top] + 1, 0));
  parallelFor(std::ssize(slices), 1, [&](int64_t begin, int64_t end) {
    Index first{};
    Index last = lastCell;
    first[top] = begin;
    last[top] = end - 1;
    forEachIndex(first, last, [&](const Index& cell) {
      if (!standsAlone || !cannotFoldIn(grid, cell)) findPartsIn(chain, grid, cell, slices[cell[top]]);
    });
  });
  return slices;
}

}  // namespace

Bounds roomyBoxAround(std::span<const Vector> points, int dimension) {
  Bounds box;
  for (const Vector& point : points) box.include(point);
  const Vector size = box.high - box.low;
  const Vector room = 0.1 * size + (0.1 * size.maxCoeff() + 1e-6) * toVector(onAxes(dimension, 1));
  return {box.low - room, box.high + room};
}

Folds::Folds(const SmoothChain& chain, int dimension) {
  for (const SmoothChain::Grid& grid : chain.grids()) {
    for (const std::vector<Part>& slice : findParts(chain, grid)) {
      for (const Part& part : slice) {
        centres_.push_back(part.centre);
        targets_.push_back(part.target);
      }
    }
  }
  if (targets_.empty()) return;
  const BoxGrid& cells = cells_.emplace(targets_, dimension);
  partsOfCell_.resize(cells.geometry().voxelCount());
  for (uint32_t part = 0; part < targets_.size(); ++part) {
    cells.forEachCell(targets_[part], [&](int64_t cell) { partsOfCell_[cell].push_back(part); });
  }
}

std::vector<Vector> Folds::centresReaching(const Vector& target) const {
  std::vector<Vector> centres;
  if (!cells_) return centres;
  for (const uint32_t part : partsOfCell_[cells_->nearestCell(target)]) {
    const Bounds& box = targets_[part];
    if (target.cwiseMax(box.low).cwiseMin(box.high) == target) centres.push_back(centres_[part]);
  }
  return centres;
}

}  // namespace warpix
