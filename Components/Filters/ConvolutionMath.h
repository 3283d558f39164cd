#pragma once

#include "Common/Compute/SpaceMath.h"

WX_BEGIN_MATH

// On a device: the taps that are applied at once, and a work-item's outputs across and along the rows.
enum { TapStep = 8, AcrossRun = 32, AlongRun = 16 };

// The element that stands for position i of a line, which may lie beyond its ends.
WX_INLINE int extendedIndex(int i, int length, bool mirrors) {
  if (mirrors) return mirrored(i, length);
  return i < 0 ? 0 : i < length ? i : length - 1;
}

WX_END_MATH
