#pragma once

#include <span>

#include "Components/Transforms/LinearTransforms.h"

namespace warpix {

// Points of the fixed image and their partners in the moving one. There is at least one pair.
struct PointFit {
  // Whether they lie far enough apart to tell the whole rotation, in an image with sides of about this
  // length.
  bool tellsTurn(double side) const;

  // The map of this kind with the least sum of distances, which a wrong pair hardly sways. What the points
  // leave open it takes from `guess`.
  AffineMap fitted(LinearKind kind, const Matrix& guess) const;

  double errorOf(const AffineMap& map) const;  // the mean distance

  std::span<const Vector> fixed, moving;
  int dimension;
};

}  // namespace warpix
