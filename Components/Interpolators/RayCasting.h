#pragma once

#include <array>

namespace warpix {

struct ComponentKeys;
class ParameterMap;

// An X-ray source, and where it stands with its detector. The fixed image is the detector.
struct RayCasting {
  std::array<double, 3> focalPoint{};
  std::array<double, 6> pose{};    // PreParameters: an Euler transform that comes before the fitted one
  std::array<double, 3> centre{};  // of that rotation
  double threshold = 0;            // a ray sums what the volume has above it
};

RayCasting readRayCasting(const ComponentKeys& keys);
// Those of the result image, from a parameter file or a transform file.
RayCasting readFinalRayCasting(const ParameterMap& keys);
void writeFinalRayCasting(const RayCasting& rays, ParameterMap& keys);

}  // namespace warpix
