#pragma once

#include "Common/Compute/Backend.h"
#include "Common/Image/PixelType.h"
#include "warpix/Geometry.h"

namespace warpix {

// A one-channel image on a back end. Copies share the pixels.
struct Volume {
  Geometry geometry;
  Buffer pixels;
  PixelType pixelType = PixelType::Float32;

  static Volume allocate(Backend& backend, const Geometry& geometry) {
    return {geometry, backend.allocate(static_cast<size_t>(geometry.voxelCount()) * sizeof(float))};
  }
};

}  // namespace warpix
