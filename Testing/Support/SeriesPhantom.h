#pragma once

// A seeded series of one analytic texture, whose frames have moved in a known way. The motion sums to zero
// over the frames, so a groupwise registration should find just that.

#include <vector>

#include "Common/Image/Image.h"
#include "Common/Image/Space.h"

namespace warpix::testing {

struct SeriesPhantom {
  int dimension = 3;  // with time
  int frames = 6;
  int width = 40;      // of a frame, in voxels; its other axes are shorter
  double bending = 0;  // the size of the motion that is not a shift, in millimetres
  bool changesContrast = false;
  bool oblique = true;

  Geometry grid() const;
  Image image() const;  // in 16 bits
  // A ball that wanders from frame to frame, on a coarser grid.
  Image mask(double shareOfWidth = 0.3) const;

  std::vector<Vector> probes() const;      // around the middle of every frame
  Vector truth(const Vector& from) const;  // where a point of the texture lies in its frame
};

}  // namespace warpix::testing
