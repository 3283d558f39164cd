#pragma once

#include "Common/Compute/CompatMath.h"

WX_BEGIN_MATH

// Divides a number by `terms`, digit by digit from the highest, and rounds. The digits lie `step` apart.
WX_LANEWISE(Sum) ulong meanOfDigits(WX_GLOBAL const Sum* sums, long step, int digits, int bits, ulong terms) {
  ulong mean = 0, rest = 0;
  for (int digit = digits - 1; digit >= 0; --digit) {
    const ulong dividend = (rest << bits) + sums[digit * step], quotient = dividend / terms;
    mean = (mean << bits) + quotient;
    rest = dividend - quotient * terms;
  }
  return mean + (2 * rest > terms ? 1 : 0);
}

// A region of an image, from `start` to before `end`.
typedef struct {
  long size[5], start[5], end[5];
} CountedRegion;

WX_INLINE bool isCounted(const CountedRegion* region, long voxel) {
  for (int axis = 0; axis < 5; voxel /= region->size[axis++]) {
    const long at = voxel % region->size[axis];
    if (at < region->start[axis] || at >= region->end[axis]) return false;
  }
  return true;
}

WX_INLINE ulong digitOf(ulong value, int digit, int bits) {
  return value >> digit * bits & (((ulong)1 << bits) - 1);
}

WX_END_MATH
