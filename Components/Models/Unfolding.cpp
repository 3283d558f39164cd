#include "Components/Models/Unfolding.h"

#include "Common/Base/Parallel.h"
#include "Common/Image/Regions.h"
#include "Components/Inverses/BoxGrid.h"
#include "Components/Transforms/GridTransforms.h"

namespace warpix {
namespace {

using Marks = std::vector<uint8_t>;  // of nodes; a cell has the mark of the first node of its support

class Unfolding {
 public:
  Unfolding(DisplacementGrid& spline, double leastDeterminant)
      : spline_(spline),
        grid_(spline.geometry),
        least_(leastDeterminant),
        toWorld_(indexToWorld(grid_)),
        isEased_(grid_.voxelCount(), 1) {}

  // Among the cells that the last easing has changed.
  std::vector<Index> tightCells() const {
    const BSplineTransform transform("", spline_);
    Region cells = grid_.whole();
    for (int axis = 0; axis < grid_.dimension; ++axis) cells.size[axis] -= spline_.order;
    Marks isTight(cells.voxelCount());
    parallelFor(cells.voxelCount(), 16, [&](int64_t begin, int64_t end) {
      for (int64_t number = begin; number < end; ++number) {
        const Index cell = voxelOf(cells, number);
        bool hasChanged = false;
        forEachNode(cell, 0, [&](int64_t node) { hasChanged = hasChanged || isEased_[node] != 0; });
        isTight[number] = hasChanged && !(leastIn(transform, cell) >= least_) ? 1 : 0;
      }
    });
    std::vector<Index> tight;
    for (int64_t number = 0; number < cells.voxelCount(); ++number)
      if (isTight[number] != 0) tight.push_back(voxelOf(cells, number));
    return tight;
  }

  // The nodes of these cells, but for `inset` on each side, go a part of the way to their neighbours' mean.
  void ease(const std::vector<Index>& cells, int inset) {
    constexpr double share = 0.3;
    std::ranges::fill(isEased_, 0);
    for (const Index& cell : cells) forEachNode(cell, inset, [&](int64_t node) { isEased_[node] = 1; });
    const std::vector<double> before = spline_.values;
    const int dimension = grid_.dimension;
    for (int64_t node = 0; node < grid_.voxelCount(); ++node) {
      if (isEased_[node] == 0) continue;
      for (int side = 0; side < 2 * dimension; ++side) {
        Index next = voxelOf(grid_.whole(), node);
        next[side / 2] =
            std::clamp<int64_t>(next[side / 2] + (side % 2 == 0 ? 1 : -1), 0, grid_.size[side / 2] - 1);
        const int64_t own = node * dimension, other = offsetIn(grid_.size, next) * dimension;
        for (int axis = 0; axis < dimension; ++axis)
          spline_.values[own + axis] += share * (before[other + axis] - before[own + axis]) / (2 * dimension);
      }
    }
  }

  void shrinkAll() {
    std::ranges::fill(isEased_, 1);
    for (double& value : spline_.values) value *= 0.9;
  }

 private:
  template <class Visit>
  void forEachNode(Index first, int inset, const Visit& visit) const {
    Index last = first;
    for (int axis = 0; axis < grid_.dimension; ++axis) {
      first[axis] += inset;
      last[axis] += spline_.order - inset;
    }
    forEachIndex(first, last, [&](const Index& node) { visit(offsetIn(grid_.size, node)); });
  }

  double leastIn(const BSplineTransform& transform, const Index& cell) const {
    constexpr int steps = 4;
    constexpr double margin = 1e-6;  // keeps the points on this cell's side of its borders
    const Vector ones = toVector(onAxes(grid_.dimension, 1));
    const Vector corner = toVector(cell) + ones * (0.5 * (spline_.order - 1) + margin);
    double least = INFINITY;
    forEachIndex({}, onAxes(grid_.dimension, steps), [&](const Index& at) {
      if (least < least_) return;
      const Vector point = toWorld_(corner + toVector(at) * ((1 - 2 * margin) / steps));
      least = std::min(least, determinantOf(transform.spatialJacobian(point)));
    });
    return least;
  }

  DisplacementGrid& spline_;
  const Geometry& grid_;
  double least_;
  AffineMap toWorld_;
  Marks isEased_;
};

}  // namespace

void unfold(DisplacementGrid& spline, double leastDeterminant) {
  // Each means reaches further than the one before. The last must end, as it leads to the identity.
  constexpr int cornerRounds = 10, localRounds = 300;
  Unfolding unfolding(spline, leastDeterminant);
  for (int round = 0;; ++round) {
    const std::vector<Index> tight = unfolding.tightCells();
    if (tight.empty()) return;
    if (round < localRounds) {
      unfolding.ease(tight, round < cornerRounds ? spline.order / 2 : 0);
    } else {
      unfolding.shrinkAll();
    }
  }
}

}  // namespace warpix
