#pragma once

#include "Common/Base/Error.h"
#include "Components/Registrations/FittedTransform.h"

namespace warpix {

// Pictures and figures are of the resampled moving image, and would take a detector for a slice beside it.
inline void refuseProjections(const FittedTransform& transform) {
  if (!ResultImage(transform.keys).settings().interpolator.rays) return;
  throw Error(
      "{} is of a 2D-3D registration, for which warpix makes no report. Compare its result image with the "
      "X-ray image.",
      transform.keys.source());
}

}  // namespace warpix
