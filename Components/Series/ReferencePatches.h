#pragma once

#include "Common/Compute/Volume.h"
#include "Common/Image/Mask.h"
#include "Components/Series/ComparedFrame.h"
#include "Components/Series/TrackMath.h"

namespace warpix {

// The patches of one level of a reference that have the most to tell, as TrackMath.h reads them.
struct ReferencePatches {
  Geometry grid;
  int count = 0;
  std::vector<math::float4> corners{};  // of whole panels
  std::vector<float> values{};          // NaN outside the image and the mask

  // In indices. Levers are measured from the middle, in radii.
  Vector middle() const { return (toVector(grid.size) - Vector::Ones()) / 2; }
  double radius() const { return middle().norm() + 1; }
};

// Standardised values that vary by less than this are taken for flat.
constexpr float trackedVarianceFloor = 0.02F * 0.02F;

// `level` is on the host, in floats, and is overwritten.
ReferencePatches patchesOf(const ComparedFrame& reference, const Volume& level, const Index& patchSize,
                           int mostPatches, const std::optional<Mask>& mask);

}  // namespace warpix
