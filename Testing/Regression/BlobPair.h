#pragma once

// The small input of many users' reports: a Gaussian blob in 32³ voxels of 1 mm, and a shifted copy.

#include <cmath>

#include "Common/Image/Image.h"

namespace warpix::testing {

constexpr int64_t blobLength = 32;
constexpr double blobShift = 2;  // along x: the true transform, from fixed to moving

// valueAt takes a voxel's distance from the blob's centre.
template <class ValueAt>
Image aroundBlob(double shift, double originX, ValueAt valueAt) {
  Image image({{.dimension = 3, .size = {blobLength, blobLength, blobLength, 1, 1}, .origin = {originX}}});
  const auto offset = [](int64_t index) { return static_cast<double>(index % blobLength) - 15.5; };
  int64_t at = 0;
  for (float& value : image.values<float>()) {
    value = static_cast<float>(valueAt(
        std::hypot(offset(at) - shift, offset(at / blobLength), offset(at / blobLength / blobLength))));
    ++at;
  }
  return image;
}

// The fixed image is blob(), and the moving one blob(blobShift).
inline Image blob(double shift = 0, double originX = 0) {
  return aroundBlob(shift, originX,
                    [](double distance) { return 100 * std::exp(-distance * distance / 50); });
}

inline Image ballMask(double radius) {
  return aroundBlob(0, 0, [=](double distance) { return distance <= radius ? 1 : 0; });
}

}  // namespace warpix::testing
