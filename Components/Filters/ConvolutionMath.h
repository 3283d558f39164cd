#pragma once

#include "Common/Compute/CompatMath.h"

WX_BEGIN_MATH

// On a device: the taps that are applied at once, and a work-item's outputs. In local memory a gap follows
// each run, which puts neighbouring runs into different banks.
enum { TapStep = 8, FilterRun = 32, StagedPitch = FilterRun + 1 };

// One launch filters layers of `lines` lines, and perhaps the rows across those too.
typedef struct {
  long lines, lineStride, stride;
  int length, radius, rowRadius, mirrors;
  int taps, rowTaps;  // where they begin
  int piece;          // the lines of a group
  int finished;       // where they begin in local memory
  uint runsPerLine, piecesPerLayer;
} FilterPass;

// The element that stands for position i of a line. A mirror serves up to a line's length beyond its ends.
WX_INLINE int extendedIndex(int i, int length, bool mirrors) {
  const int last = length - 1;
  if (mirrors) i = i < 0 ? -i : i > last ? 2 * last - i : i;
  return i < 0 ? 0 : i < last ? i : last;
}

WX_END_MATH
