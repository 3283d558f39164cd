#pragma once

// Pairs of images of one analytic texture, so that the transform between them is known exactly.

#include <array>
#include <vector>

#include "Common/Image/Image.h"

namespace warpix::testing {

using Point = std::array<double, 3>;  // in millimetres; the last entry is 0 in 2-D

// Each includes those before it.
enum class Motion { Shift, Rigid, Affine, Smooth };

// The two images always differ in size, origin and spacing, and their voxels are never square.
struct Phantom {
  int dimension = 2;
  Motion motion = Motion::Shift;
  bool oblique = false;
  bool mirrored = false;
  bool far = false;           // over a metre from the origin
  double gap = 0;             // between the images along x, in millimetres
  bool masked = false;        // outside its mask, each image shows something misleading
  bool inverted = false;      // the moving image is bright where the fixed one is dark
  bool roundNumbers = false;  // spacings are powers of two, so that voxel positions are exact
  double angle = 0.06;        // of the rigid part, in radians

  Image fixed() const;
  Image moving() const;
  Image fixedMask() const;
  Image movingMask() const;

  Point centre() const;                  // of the fixed image
  std::vector<Point> probes() const;     // spread over its middle
  Point truth(const Point& from) const;  // from fixed to moving
};

double meanDistance(const std::vector<Point>& first, const std::vector<Point>& second);

}  // namespace warpix::testing
