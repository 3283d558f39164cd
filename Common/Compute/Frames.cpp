#include "Common/Compute/Frames.h"

#include <algorithm>
#include <cmath>

#include "Common/Base/Error.h"

namespace warpix {
namespace {

// Aligned grids must map voxel centres onto voxel centres exactly, or rounding noise picks the cell.
template <class Entries>
Entries withoutNoise(const Entries& entries) {
  return entries.unaryExpr([](double value) {
    const double nearest = std::round(value);
    return std::abs(value - nearest) < 1e-10 ? nearest : value;
  });
}

}  // namespace

math::float4 toFloat4(const Vector& vector) {
  math::float4 narrow;
  for (int axis = 0; axis < spaceAxes; ++axis) narrow[axis] = static_cast<float>(vector[axis]);
  return narrow;
}

Vector toVector(math::float4 vector) { return {vector[0], vector[1], vector[2], vector[3]}; }

math::int4 toInt4(const Index& index) {
  math::int4 narrow;
  for (int axis = 0; axis < spaceAxes; ++axis) narrow[axis] = static_cast<int>(index[axis]);
  return narrow;
}

math::Matrix3 toMatrix3(const Matrix& matrix) {
  return {{toFloat4(matrix.col(0)), toFloat4(matrix.col(1)), toFloat4(matrix.col(2))}};
}

math::Frame frameOf(const AffineMap& toTarget, const AffineMap& indexToWorld) {
  const AffineMap whole = toTarget.after(indexToWorld);
  return {toMatrix3(withoutNoise(whole.linear)), toMatrix3(toTarget.linear),
          toFloat4(withoutNoise(whole.offset))};
}

math::Layout layoutOf(const Index& size) { return layoutOf(size, {{}, size}); }

math::Layout layoutOf(const Index& size, const Region& part) {
  const int64_t slice = size[2] > 1 ? size[0] * size[1] : 0;
  if (std::max({size[0], size[1], size[2], slice}) > INT32_MAX) {
    throw Error(
        "An image of {}x{}x{} voxels is too large: an axis, or a slice of a 3-D image, may have {} voxels. "
        "Split the image.",
        size[0], size[1], size[2], INT32_MAX);
  }
  return {toInt4(part.size), part.start[0] + part.start[1] * size[0] + part.start[2] * slice,
          static_cast<int>(size[0]), static_cast<int>(slice)};
}

math::Box bufferBoxOf(const Region& region) {
  const Vector low = toVector(region.start) - Vector::Constant(0.5);
  return {toFloat4(low), toFloat4(Vector(low + toVector(region.size)))};
}

StoredMask::StoredMask(Backend& backend, std::optional<Mask> mask) : mask_(std::move(mask)) {
  if (mask_) pixels_ = backend.share(mask_->image().storage(), mask_->image().bytes().size());
}

math::MaskPlacement StoredMask::placement(const AffineMap& indexToWorld) const {
  return mask_ ? maskPlacementOf(mask_->geometry(), indexToWorld) : math::MaskPlacement{};
}

math::MaskPlacement maskPlacementOf(const Geometry& mask, const AffineMap& indexToWorld) {
  // isInMask() adds the half voxel before it tests the box.
  return {frameOf(worldToIndex(mask), indexToWorld),
          {math::float4{}, toFloat4(toVector(mask.size))},
          layoutOf(mask.size)};
}

}  // namespace warpix
