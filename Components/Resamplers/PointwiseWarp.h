#pragma once

#include "Common/Compute/Volume.h"
#include "Components/Resamplers/Warp.h"

namespace warpix {

// Any warp of up to four axes but labels and inverses, with each voxel mapped in double on the host. The warp
// must outlive it.
class PointwiseWarp {
 public:
  explicit PointwiseWarp(const Warp& warp);

  // Adds the number of saturated values to `clipped`.
  Image compute(const Region& region, int64_t& clipped) const;

 private:
  void readSource(const Vector& world, double* channels) const;
  void fill(const Vector& world, double* channels) const;

  const Warp& warp_;
  AffineMap worldToSource_;
  Volume coefficients_;            // channel by channel
  std::optional<Image> withGaps_;  // the voxels in that order, if some are NaN or infinite
};

}  // namespace warpix
