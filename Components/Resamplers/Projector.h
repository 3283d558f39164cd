#pragma once

#include <span>

#include "Common/Compute/Volume.h"
#include "Common/Image/Space.h"
#include "Components/Interpolators/RayCasting.h"
#include "Components/Resamplers/Projector.cl.h"
#include "Components/Resamplers/RayMath.h"

namespace warpix {

// Renders X-ray images of a volume. As in elastix, the volume's centre is at the origin and its axes are the
// world's, whatever its header says.
class Projector {
 public:
  // The volume is in float. The detector has this many pixels. Throws Error if either does not suit.
  Projector(Backend& backend, Volume volume, const RayCasting& rays, int64_t width, int64_t height);

  static opencl::ProgramSource program();

  const math::Sheet& sheet() const { return sheet_; }
  // Where a pixel lies in its sheet.
  int64_t placeOf(int64_t x, int64_t y) const { return (y + 1) * sheet_.stride + x + 1; }
  // The most that one call of render() takes.
  int mostFans() const { return mostFans_; }

  // `transform` moves the source and the detector on from the pose of their keys.
  math::RayFan fanOf(const AffineMap& transform, const AffineMap& pixelToWorld) const;
  // A sheet for each, in one launch. They last until the next call.
  const Buffer& render(std::span<const math::RayFan> fans);

 private:
  Backend& backend_;
  Volume volume_;
  Vector focalPoint_;
  AffineMap pose_;
  math::RayVolume shape_{};
  math::Sheet sheet_{};
  int mostFans_;
  Buffer fans_, sheets_;
  kernels::CastRays kernel_;
};

}  // namespace warpix
