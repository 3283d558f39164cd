#pragma once

#include "Common/Compute/CompatMath.h"
#include "warpix/Distance.h"

WX_BEGIN_MATH

#ifndef __OPENCL_VERSION__
using enum Distance;
#endif

// On a GPU a group of TileItems compares TileSide rows of each matrix.
enum { TileSide = 128, TileItems = 256 };

// The rows of two matrices, compared in parts of the second.
typedef struct {
  long firstStart, firstCount, firstPitch;
  long secondCount, secondPitch;
  long length;
  long partLength, parts;
  long resultPitch;
} RowPairs;

#ifdef __OPENCL_VERSION__
WX_INLINE Floats absolutes(Floats v) { return fabs(v); }
#else
WX_LANEWISE(Floats) Floats absolutes(Floats v) { return (Floats)((decltype(v < 0))v & INT32_MAX); }
#endif

// Adds nothing for a = b = 0, so rows may be padded. Differences are taken directly: |a|^2 + |b|^2 - 2 a.b
// is half the work, but loses the distance of near rows to cancellation.
WX_LANEWISE(Floats) Floats withTerm(int kind, Floats sum, Floats a, Floats b) {
  const Floats zero = {0.0f, 0.0f, 0.0f, 0.0f}, difference = a - b;
  switch ((Distance)kind) {
    case CityBlock:
      return sum + absolutes(difference);
    case DotProduct:
      return sum + a * b;
    case ChiSquared:
      return sum + difference * (difference / (a + b == zero ? zero + INFINITY : a + b));
    case Intersection:
      return sum + (a < b ? a : b) + (a != a ? a : zero);  // NaN if either is
    default:
      return sum + difference * difference;
  }
}

WX_INLINE float distanceFromSum(int kind, float sum) { return (Distance)kind == Euclidean ? sqrt(sum) : sum; }

// Searches look for the least value, after multiplying by this.
WX_INLINE float searchSign(int kind) {
  return (Distance)kind == DotProduct || (Distance)kind == Intersection ? -1.0f : 1.0f;
}

typedef struct {
  float value;
  int index;
} Least;

WX_INLINE Least noLeast(void) {
  const Least none = {NAN, -1};
  return none;
}

// For values that come in the order of their indices.
WX_INLINE Least leastSoFar(Least least, float value, int index) {
  const Least next = {value, index};
  return value == value && !(value >= least.value) ? next : least;
}

// For any order.
WX_INLINE Least leastOfBoth(Least least, Least other) {
  return other.value == least.value && other.index < least.index
             ? other
             : leastSoFar(least, other.value, other.index);
}

WX_END_MATH
