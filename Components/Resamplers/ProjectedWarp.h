#pragma once

// Warps under FinalRayCastInterpolator: each pixel gets the sum along its ray through the source.

#include "Components/Resamplers/Warp.h"
#include "Components/Resamplers/WarpReport.h"

namespace warpix {

inline bool isProjection(const WarpSettings& settings) {
  return settings.interpolator.rays &&
         (settings.product == Product::Image || settings.product == Product::Labels);
}

// The warp must outlive it.
class ProjectedWarp {
 public:
  // Throws Error if the warp cannot be projected.
  ProjectedWarp(Backend& backend, const Warp& warp);

  Image compute(const Region& region, WarpReport& report);

 private:
  Backend& backend_;
  const Warp& warp_;
  Buffer voxels_;
};

}  // namespace warpix
