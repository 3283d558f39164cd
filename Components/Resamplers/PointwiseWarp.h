#pragma once

#include "Common/Compute/Volume.h"
#include "Components/Resamplers/Warp.h"
#include "Components/Resamplers/WarpReport.h"

namespace warpix {

// Any warp of up to four axes but labels and inverses, with each voxel mapped in double on the host. The warp
// must outlive it.
class PointwiseWarp {
 public:
  explicit PointwiseWarp(const Warp& warp);

  Image compute(const Region& region, WarpReport& report) const;

 private:
  void readSource(const Vector& world, double* channels) const;
  void fill(const Vector& world, double* channels) const;

  const Warp& warp_;
  AffineMap worldToSource_;
  Volume coefficients_;            // channel by channel
  std::optional<Image> withGaps_;  // the voxels in that order, if some are NaN or infinite
};

}  // namespace warpix
