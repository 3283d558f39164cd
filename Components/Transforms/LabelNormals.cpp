#include "Components/Transforms/LabelNormals.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "Common/Base/Error.h"
#include "Common/Base/MemoryNeed.h"
#include "Common/Image/ItkInverse.h"
#include "Common/Image/Regions.h"
#include "Components/Transforms/SignedDistance.h"

namespace warpix {
namespace {

// The voxels that distances are taken over, in the labels' indices. elastix works this out as if all axes
// were the world's, so with other directions it may leave nodes out.
Region paddedRegionOf(const Geometry& labels, const Geometry& grid, const std::string& name) {
  Region padded;
  Vector first = Vector::Zero(), size = Vector::Ones();
  for (int axis = 0; axis < labels.dimension; ++axis) {
    const auto endOf = [axis](const Geometry& own) {
      return own.origin[axis] + static_cast<double>(own.size[axis]) * own.spacing[axis];
    };
    first[axis] = -std::ceil((labels.origin[axis] - grid.origin[axis]) / labels.spacing[axis]);
    const double beyond = std::trunc(std::ceil(endOf(grid) - endOf(labels)) / labels.spacing[axis]);
    size[axis] = std::max(static_cast<double>(labels.size[axis]) + beyond - first[axis], 1.0);
  }
  if (const auto shortage = memoryShortage(SignedDistance::bytesPerVoxel * size.prod()))
    throw Error(
        "The distances to the borders in {} span the whole B-spline, which {}. Give it larger voxels.", name,
        *shortage);
  if (!(first.cwiseAbs().maxCoeff() < 1e15))
    throw Error("{} lies far from the B-spline. Check its header.", name);
  padded.size.fill(1);
  for (int axis = 0; axis < labels.dimension; ++axis) {
    padded.start[axis] = static_cast<int64_t>(first[axis]);
    padded.size[axis] = static_cast<int64_t>(size[axis]);
  }
  return padded;
}

// Nodes often lie halfway between voxels, where the order of the additions chooses one.
Vector productInTurn(const Matrix& matrix, const Vector& vector, Vector sum = Vector::Zero()) {
  for (int axis = 0; axis < spaceAxes; ++axis) sum += matrix.col(axis) * vector[axis];
  return sum;
}

Vector unit(const Vector& vector) { return vector * (1 / vector.norm()); }

Vector cross(const Vector& a, const Vector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0], 0};
}

Matrix axesAround(const Vector& gradient, int dimension) {
  Matrix axes = Matrix::Identity();
  if (gradient.norm() < std::numeric_limits<double>::epsilon()) return axes;
  const Vector normal = unit(gradient), size = normal.cwiseAbs();
  axes.col(0) = normal;
  if (dimension == 2) {
    axes.col(1) = Vector(normal[1], -normal[0], 0, 0);
    return axes;
  }
  const int lesser = size[0] < size[1] ? 0 : 1;
  axes.col(1) = unit(cross(normal, Vector::Unit(size[lesser] < size[2] ? lesser : 2)));
  axes.col(2) = unit(cross(normal, axes.col(1)));
  return axes;
}

}  // namespace

LabelLookup::LabelLookup(Image labels)
    : labels_(std::move(labels)), origin_(indexToWorld(labels_.geometry()).offset) {
  const Geometry& grid = labels_.geometry();
  const int size = grid.dimension;
  Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> matrix =
      indexToWorld(grid).linear.topLeftCorner(size, size);
  invertAsItk({matrix.data(), static_cast<size_t>(matrix.size())}, size);
  toIndex_.setIdentity();
  toIndex_.topLeftCorner(size, size) = matrix;
}

Index LabelLookup::voxelAt(const Vector& point) const {
  const Vector nearest = nearestIndex(productInTurn(toIndex_, point - origin_));
  Index voxel{};
  for (int axis = 0; axis < labels_.geometry().dimension; ++axis)
    voxel[axis] = std::abs(nearest[axis]) < 1e18 ? static_cast<int64_t>(nearest[axis]) : -(int64_t{1} << 60);
  return voxel;
}

int LabelLookup::labelOf(const Index& voxel) const {
  const Index& size = labels_.geometry().size;
  for (int axis = 0; axis < 3; ++axis) {
    if (voxel[axis] < 0 || voxel[axis] >= size[axis]) return -1;
  }
  return labels_.values<uint8_t>()[voxel[0] + size[0] * (voxel[1] + size[1] * voxel[2])];
}

std::vector<Matrix> localAxesOf(const LabelLookup& labels, const Geometry& grid, const std::string& name) {
  const Geometry& voxels = labels.image().geometry();
  const Region padded = paddedRegionOf(voxels, grid, name);
  const AffineMap toWorld = indexToWorld(grid);
  struct Nodes {
    std::vector<int64_t> numbers;
    std::vector<Index> voxels;
  };
  std::map<int, Nodes> byLabel;  // the padding counts as 0
  for (int64_t node = 0; node < grid.voxelCount(); ++node) {
    const Index voxel =
        labels.voxelAt(productInTurn(toWorld.linear, toVector(voxelOf(grid.whole(), node)), toWorld.offset));
    if (!overlapOf(padded, {voxel, {1, 1, 1, 1, 1}})) continue;
    Nodes& own = byLabel[std::max(labels.labelOf(voxel), 0)];
    own.numbers.push_back(node);
    own.voxels.push_back(voxel);
  }
  constexpr double smoothing = 4;  // in the world's units
  std::vector<Matrix> axes(grid.voxelCount(), Matrix::Identity());
  for (const auto& [label, nodes] : byLabel) {
    const std::vector<Vector> gradients =
        SignedDistance(labels, label, padded).gradientsAt(nodes.voxels, smoothing);
    for (size_t i = 0; i < gradients.size(); ++i)
      axes[nodes.numbers[i]] = axesAround(directionOf(voxels) * gradients[i], grid.dimension);
  }
  return axes;
}

}  // namespace warpix
