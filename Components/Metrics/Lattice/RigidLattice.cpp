#include "Components/Metrics/Lattice/RigidLattice.h"

#include <algorithm>
#include <bit>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/Frames.h"
#include "Common/Image/Bounds.h"
#include "Common/Image/PixelConversion.h"

namespace warpix {
namespace {

constexpr double rounding = 1e-6;  // of an index

// Exact where the voxels around the index are equal.
double interpolated(const int16_t* voxels, const Index& size, const Vector& index, int axis) {
  if (axis < 0) return *voxels;
  const int64_t stride = axis == 0 ? 1 : axis == 1 ? size[0] : size[0] * size[1];
  const auto first = static_cast<int64_t>(index[axis]);
  const double share = index[axis] - static_cast<double>(first);
  const double below = interpolated(voxels + first * stride, size, index, axis - 1);
  if (share <= 0 || first + 1 == size[axis]) return below;
  return below + share * (interpolated(voxels + (first + 1) * stride, size, index, axis - 1) - below);
}

// With a margin of one empty cell, so that every point has all its neighbours.
RigidLattice latticeAround(const Geometry& grid, const Vector& spacing, const Vector& lastIndex) {
  RigidLattice lattice{AffineMap::shift(indexToWorld(grid).offset), grid.size, {}, {}};
  for (int axis = 0; axis < grid.dimension; ++axis)
    lattice.toWorld.linear(axis, axis) = grid.spacing[axis] * spacing[axis];
  const Bounds box =
      Bounds{Vector::Zero(), lastIndex}.mapped(lattice.toWorld.inverse().after(indexToWorld(grid)));
  Vector first = Vector::Zero();
  double cells = 1;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    first[axis] = std::ceil(box.low[axis] - rounding) - 1;
    const double length = std::floor(box.high[axis] + rounding) + 2 - first[axis];
    cells *= length;
    if (cells > INT32_MAX) {
      throw Error(
          "The lattice of DistancePreservingRigidityPenalty has more than 2^31 points. Raise "
          "PenaltyGridSpacingInVoxels.");
    }
    lattice.size[axis] = static_cast<int64_t>(length);
  }
  lattice.toWorld.offset = lattice.toWorld(first);
  return lattice;
}

// The image's index of a point that is so many steps from its first voxel. Where that is a voxel at a label's
// edge, the last bit decides the label. So this rounds as elastix does, which divides each row evenly.
class StepsToIndex {
 public:
  StepsToIndex(const Geometry& grid, const Vector& spacing)
      : origin_(indexToWorld(grid).offset),
        steps_(Vector(grid.spacing.data()).cwiseProduct(spacing)),
        toIndex_(Vector(grid.spacing.data()).cwiseInverse().asDiagonal() * inverseOf(directionOf(grid))),
        rowLength_(std::max(std::floor(static_cast<double>(grid.size[0]) / spacing[0]), 1.0)) {}

  Vector operator()(const Vector& steps) const {
    const auto inRow = [&](double x) -> Vector {
      return toIndex_ * (origin_ + steps_.cwiseProduct(Vector(x, steps[1], steps[2], 0)) - origin_);
    };
    return inRow(0) + steps[0] / rowLength_ * (inRow(rowLength_) - inRow(0));
  }

 private:
  Vector origin_, steps_;
  Matrix toIndex_;
  double rowLength_;
};

std::vector<int16_t> labelsOn(const RigidLattice& lattice, const Image& image, const Vector& spacing,
                              const Vector& lastIndex) {
  const Image voxels = convertPixels(image, PixelType::Int16);
  const Geometry& grid = image.geometry();
  const StepsToIndex toIndex(grid, spacing);
  const Vector origin = lattice.toWorld.inverse()(indexToWorld(grid).offset).array().round();
  std::vector<int16_t> labels(product(lattice.size));
  parallelFor(std::ssize(labels), 1 << 14, [&](int64_t begin, int64_t end) {
    for (int64_t cell = begin; cell < end; ++cell) {
      const Vector index =
          toIndex(toVector(math::toFloat4(math::voxelAt(toInt4(lattice.size), cell))) - origin);
      if (!(index.minCoeff() > -rounding / 2 && (index - lastIndex).maxCoeff() < rounding / 2)) continue;
      labels[cell] = static_cast<int16_t>(
          interpolated(voxels.values<int16_t>().data(), grid.size, index, grid.dimension - 1));
    }
  });
  return labels;
}

}  // namespace

RigidLattice rigidLatticeOf(const Image& image, const Vector& spacing) {
  const Geometry& grid = image.geometry();
  const Vector lastIndex = (toVector(grid.size) - spacing.cwiseMax(0.5 + rounding)).cwiseMax(0);
  RigidLattice lattice = latticeAround(grid, spacing, lastIndex);
  const std::vector<int16_t> labels = labelsOn(lattice, image, spacing, lastIndex);
  const auto labelled = static_cast<double>(std::ssize(labels) - std::ranges::count(labels, 0));

  const math::Layout layout = layoutOf(lattice.size);
  lattice.numbers.resize(labels.size());
  for (int64_t cell = 0; cell < std::ssize(labels); ++cell) {
    if (labels[cell] < 1 || labels[cell] > lastRigidLabel) continue;
    uint32_t partners = 0;
    for (int neighbour = 0; neighbour < math::NeighbourCount; ++neighbour) {
      const math::int4 step = math::stepToNeighbour(neighbour);
      const int64_t offset = math::offsetOf(&layout, 3, step);
      if (offset != 0 && (grid.dimension > 2 || step[2] == 0) && labels[cell + offset] == labels[cell])
        partners |= 1U << neighbour;
    }
    if (partners == 0) continue;
    lattice.numbers[cell] = static_cast<int>(lattice.points.size());
    lattice.points.push_back(
        {cell, partners, static_cast<float>(1 / (labelled * (std::popcount(partners) + 1)))});
  }
  return lattice;
}

}  // namespace warpix
