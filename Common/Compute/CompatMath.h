#pragma once

// Lets a *Math.h header compile both as OpenCL C 1.2 and as C++.
//
// Such a header keeps to what the two share: structs of fixed-size members, pointers for results,
// makeFloat4() and lane() for vectors. Arguments named `dim` and `order` must be constants at the
// call: a define on a device, withConstant() natively. Inlining then unrolls the loops over them.
// A WX_LANEWISE function treats all lanes alike, so natively it also serves packs of points (Pack.h).

#ifdef __OPENCL_VERSION__

#define WX_BEGIN_MATH
#define WX_END_MATH
#define WX_BEGIN_FORMULAS(name)
#define WX_END_FORMULAS
#define WX_INLINE static inline __attribute__((always_inline))
#define WX_GLOBAL __global
#define WX_UNROLL _Pragma("unroll")
#define WX_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define WX_LANEWISE(Type) WX_INLINE

typedef float4 Floats;
typedef uint4 Bits;

WX_INLINE float4 makeFloat4(float x, float y, float z, float w) { return (float4)(x, y, z, w); }
WX_INLINE int4 makeInt4(int x, int y, int z, int w) { return (int4)(x, y, z, w); }
WX_INLINE uint4 makeUint4(uint x, uint y, uint z, uint w) { return (uint4)(x, y, z, w); }
WX_INLINE float lane(float4 v, int i) { return i == 0 ? v.x : i == 1 ? v.y : i == 2 ? v.z : v.w; }
WX_INLINE int intLane(int4 v, int i) { return i == 0 ? v.x : i == 1 ? v.y : i == 2 ? v.z : v.w; }
WX_INLINE float4 toFloat4(int4 v) { return convert_float4(v); }
WX_INLINE int4 truncated(float4 v) { return convert_int4(v); }
WX_INLINE int4 floored(float4 v) { return convert_int4_rtn(v); }
WX_INLINE Floats wholeParts(Floats v) { return trunc(v); }
WX_INLINE int4 bitsOf(uint4 v) { return as_int4(v); }
WX_INLINE float4 loadFour(__global const float* from) { return vload4(0, from); }
WX_INLINE float4 loadTwo(__global const float* from) { return (float4)(from[0], from[1], 0.0f, 0.0f); }
WX_INLINE float lesser(float a, float b) { return fmin(a, b); }
WX_INLINE float greater(float a, float b) { return fmax(a, b); }
WX_INLINE float4 lesser4(float4 a, float4 b) { return fmin(a, b); }
WX_INLINE float4 greater4(float4 a, float4 b) { return fmax(a, b); }
WX_INLINE bool allLanes(int4 holds, int dim) { return (holds.x & holds.y & (dim > 2 ? holds.z : -1)) != 0; }

#else

#include <cmath>
#include <cstdint>
#include <cstring>

#define WX_BEGIN_MATH namespace warpix::math {
#define WX_END_MATH }
// A program holds one metric's formulas, under fixed names; the native back end holds them all.
#define WX_BEGIN_FORMULAS(name) struct name {
#define WX_END_FORMULAS \
  }                     \
  ;
#define WX_INLINE [[gnu::always_inline]] static inline
#define WX_GLOBAL
#define WX_UNROLL _Pragma("GCC unroll 16")
#define WX_BARRIER()
// The argument names the type of vector.
#define WX_LANEWISE(...)       \
  template <class __VA_ARGS__> \
  WX_INLINE

namespace warpix::math {

using uchar = uint8_t;
using ushort = uint16_t;
using uint = uint32_t;
using ulong = uint64_t;
using float4 = float __attribute__((vector_size(16)));
using int4 = int __attribute__((vector_size(16)));
using uint4 = uint __attribute__((vector_size(16)));
static_assert(sizeof(float4) == 16 && alignof(float4) == 16 && sizeof(long) == 8);

using std::cos, std::sin, std::exp, std::log, std::pow, std::sqrt, std::fabs, std::floor, std::rint;
using std::isfinite;

WX_INLINE float4 makeFloat4(float x, float y, float z, float w) { return float4{x, y, z, w}; }
WX_INLINE int4 makeInt4(int x, int y, int z, int w) { return int4{x, y, z, w}; }
WX_INLINE uint4 makeUint4(uint x, uint y, uint z, uint w) { return uint4{x, y, z, w}; }
WX_INLINE float lane(float4 v, int i) { return v[i]; }
WX_INLINE int intLane(int4 v, int i) { return v[i]; }
WX_INLINE float4 toFloat4(int4 v) { return __builtin_convertvector(v, float4); }
WX_INLINE int4 truncated(float4 v) { return __builtin_convertvector(v, int4); }
WX_INLINE int4 floored(float4 v) { return truncated(v) + (toFloat4(truncated(v)) > v); }
WX_INLINE int4 bitsOf(uint4 v) { return (int4)v; }

WX_LANEWISE(Floats) Floats wholeParts(Floats v) {
  return __builtin_convertvector(__builtin_convertvector(v, decltype(v < 0)), Floats);
}

WX_INLINE float4 loadFour(const float* from) {
  float4 four;
  std::memcpy(&four, from, sizeof four);
  return four;
}

WX_INLINE float4 loadTwo(const float* from) {
  using double2 = double __attribute__((vector_size(16)));
  double two;
  std::memcpy(&two, from, sizeof two);
  return (float4)double2{two, 0};
}

// Where `a` is NaN these give `b`, as on a device.
WX_INLINE float lesser(float a, float b) { return a < b ? a : b; }
WX_INLINE float greater(float a, float b) { return a > b ? a : b; }
WX_INLINE float4 lesser4(float4 a, float4 b) { return a < b ? a : b; }
WX_INLINE float4 greater4(float4 a, float4 b) { return a > b ? a : b; }

WX_INLINE bool allLanes(int4 holds, int dim) {
#ifdef __SSE__
  const int wanted = (1 << dim) - 1;
  return (__builtin_ia32_movmskps((float4)holds) & wanted) == wanted;
#else
  return (holds[0] & holds[1] & (dim > 2 ? holds[2] : -1)) != 0;
#endif
}

}  // namespace warpix::math

#endif

#define WX_UNUSED __attribute__((unused))

WX_BEGIN_MATH

WX_INLINE float4 splat(float value) { return makeFloat4(value, value, value, value); }
WX_INLINE float4 magnitudes(float4 v) { return greater4(v, -v); }
WX_INLINE float clamped(float value, float low, float high) { return lesser(greater(value, low), high); }
WX_INLINE float largestLane(float4 v) { return greater(greater(lane(v, 0), lane(v, 1)), lane(v, 2)); }

WX_INLINE float sumOfLanes(float4 v, int count) {
  float sum = lane(v, 0);
  WX_UNROLL
  for (int i = 1; i < count; ++i) sum += lane(v, i);
  return sum;
}

WX_END_MATH
