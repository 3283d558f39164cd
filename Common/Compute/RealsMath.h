#pragma once

// For formulas that treat each point of a grid alike. A Reals is one point's value on a device, and a pack of
// them natively.

#include "Common/Compute/CompatMath.h"

WX_BEGIN_MATH

#ifdef __OPENCL_VERSION__
typedef float Reals;
WX_INLINE Reals loadReals(__global const float* from, Reals like) { return *from; }
WX_INLINE void storeReals(__global float* to, Reals values) { *to = values; }
WX_INLINE Reals rootOf(Reals values) { return sqrt(values); }
WX_INLINE Reals wholeReals(Reals values) { return trunc(values); }
WX_INLINE Reals atLeast(Reals values, Reals least) { return fmax(values, least); }
WX_INLINE Reals atMost(Reals values, Reals most) { return fmin(values, most); }
#else
WX_LANEWISE(Reals) Reals loadReals(const float* from, Reals like) {
  std::memcpy(&like, from, sizeof like);
  return like;
}
WX_LANEWISE(Reals) void storeReals(float* to, Reals values) { std::memcpy(to, &values, sizeof values); }
WX_LANEWISE(Reals) Reals rootOf(Reals values) {
  Reals roots{};
  WX_UNROLL
  for (size_t i = 0; i < sizeof values / sizeof(float); ++i) roots[i] = __builtin_sqrtf(values[i]);
  return roots;
}
WX_LANEWISE(Reals) Reals wholeReals(Reals values) { return wholeParts(values); }
// NaN gives the bound, as on a device.
WX_LANEWISE(Reals) Reals atLeast(Reals values, Reals least) { return values > least ? values : least; }
WX_LANEWISE(Reals) Reals atMost(Reals values, Reals most) { return values < most ? values : most; }
#endif

WX_END_MATH
