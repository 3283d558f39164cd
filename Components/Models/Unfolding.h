#pragma once

#include "Components/Transforms/TransformBase.h"

namespace warpix {

// Smooths a B-spline of 2 or 3 axes where it comes near to folding, until its Jacobian determinant is at
// least this, which is below 1, at five points along each axis of every cell.
void unfold(DisplacementGrid& spline, double leastDeterminant);

}  // namespace warpix
