#pragma once

// Turns the host's geometry, in double, into the structs that kernels read.

#include <optional>

#include "Common/Compute/Backend.h"
#include "Common/Compute/SpaceMath.h"
#include "Common/Image/Mask.h"
#include "Common/Image/Space.h"

namespace warpix {

math::float4 toFloat4(const Vector& vector);
Vector toVector(math::float4 vector);
math::int4 toInt4(const Index& index);
math::Matrix3 toMatrix3(const Matrix& matrix);

// `toTarget` takes world points to the target's coordinates, and `indexToWorld` places the unshifted point.
math::Frame frameOf(const AffineMap& toTarget, const AffineMap& indexToWorld);

math::Layout layoutOf(const Index& size);
math::Layout layoutOf(const Index& size, const Region& part);

// The continuous indices that count as inside an image: half a voxel beyond its outer centres.
math::Box bufferBoxOf(const Region& region);

math::MaskPlacement maskPlacementOf(const Geometry& mask, const AffineMap& indexToWorld);

// A mask on a back end. Without one the buffer is empty, which kernels take as "everywhere".
class StoredMask {
 public:
  StoredMask() = default;
  StoredMask(Backend& backend, std::optional<Mask> mask);

  const std::optional<Mask>& onHost() const { return mask_; }
  const Buffer& pixels() const { return pixels_; }
  math::MaskPlacement placement(const AffineMap& indexToWorld) const;

 private:
  std::optional<Mask> mask_;
  Buffer pixels_;
};

}  // namespace warpix
