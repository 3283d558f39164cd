#pragma once

#include "Common/Compute/CompatMath.h"

WX_BEGIN_MATH

// The whole part of a filtered value. A flat region comes out of a filter a few roundings above or below what
// it was, and would lose a whole step, which is all that a mask has.
WX_INLINE float wholePartAfterFilter(float value) {
  const float size = fabs(value), nearest = rint(size);
  const float whole = nearest - size <= 4e-6f * size ? nearest : nearest - 1.0f;
  return value < 0.0f ? -whole : whole;
}

WX_END_MATH
