#pragma once

// Natively, hot loops take four or eight points at a time: a vector per axis, and a lane per point.
// A *quad* is a run of four lanes. Shuffles within quads are cheap, so point i travels with point i + 4.

#include <array>
#include <cstring>

#include "Common/Base/Specialise.h"
#include "Common/Compute/SpaceMath.h"

namespace warpix::pack {

template <int width>
struct Lanes {
  typedef float Floats __attribute__((vector_size(4 * width)));
  typedef int Ints __attribute__((vector_size(4 * width)));
  typedef unsigned Bits __attribute__((vector_size(4 * width)));
};

template <int width>
using Floats = typename Lanes<width>::Floats;
template <int width>
using Ints = typename Lanes<width>::Ints;  // as a condition, all bits or none
template <int width>
using Bits = typename Lanes<width>::Bits;

constexpr int widest = 8;

template <int width>
WX_INLINE Ints<width> laneNumbers() {
  if constexpr (width == 4) return Ints<4>{0, 1, 2, 3};
  if constexpr (width == 8) return Ints<8>{0, 1, 2, 3, 4, 5, 6, 7};
}

template <class To, class From>
WX_INLINE To convert(From values) {
  return __builtin_convertvector(values, To);
}

template <class Vector>
WX_INLINE Vector load(const void* from) {
  Vector values;
  std::memcpy(&values, from, sizeof values);
  return values;
}

template <class Vector>
WX_INLINE void store(void* to, Vector values) {
  std::memcpy(to, &values, sizeof values);
}

template <int width>
WX_INLINE math::float4 quadOf(Floats<width> values, int quad) {
  if constexpr (width == 4) return values;
  if constexpr (width == 8)
    return quad == 0 ? __builtin_shufflevector(values, values, 0, 1, 2, 3)
                     : __builtin_shufflevector(values, values, 4, 5, 6, 7);
}

WX_INLINE math::float4 loadPairs(const float* first, const float* second) {
  using double2 = double __attribute__((vector_size(16)));
  return (math::float4)double2{load<double>(first), load<double>(second)};
}

WX_INLINE Floats<8> joined(math::float4 low, math::float4 high) {
  return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
}

// One value in the first quad and another in the second.
WX_INLINE Floats<8> twoFills(float low, float high) {
  return __builtin_shufflevector(low - Floats<8>{}, high - Floats<8>{}, 0, 1, 2, 3, 12, 13, 14, 15);
}

// valueOf(i) in the first quad, and valueOf(i + 4) in the second.
template <int width, class ValueOf>
WX_INLINE Floats<width> quadsOf(int i, const ValueOf& valueOf) {
  if constexpr (width == 4) return valueOf(i);
  if constexpr (width == 8) return joined(valueOf(i), valueOf(i + 4));
}

// Lanes 0 to 3 name those of a quad of `x`, and 4 to 7 those of the same quad of `y`.
template <int width, int a, int b, int c, int d>
WX_INLINE Floats<width> shuffleQuads(Floats<width> x, Floats<width> y) {
  constexpr auto at = [](int i) { return i < 4 ? i : i + 4; };
  if constexpr (width == 4) return __builtin_shufflevector(x, y, a, b, c, d);
  if constexpr (width == 8)
    return __builtin_shufflevector(x, y, at(a), at(b), at(c), at(d), at(a) + 4, at(b) + 4, at(c) + 4,
                                   at(d) + 4);
}

// Fills each quad with its lane i.
template <int width>
WX_INLINE Floats<width> fillQuads(Floats<width> v, int i) {
  return i == 0   ? shuffleQuads<width, 0, 0, 0, 0>(v, v)
         : i == 1 ? shuffleQuads<width, 1, 1, 1, 1>(v, v)
         : i == 2 ? shuffleQuads<width, 2, 2, 2, 2>(v, v)
                  : shuffleQuads<width, 3, 3, 3, 3>(v, v);
}

// Four vectors: the axes of a pack's points or, transposed, a quad for each point.
template <int width>
struct Points {
  Floats<width> rows[4];

  Floats<width>& operator[](int row) { return rows[row]; }
  const Floats<width>& operator[](int row) const { return rows[row]; }
  math::float4 point(int i) const { return math::float4{rows[0][i], rows[1][i], rows[2][i], 0}; }
};

// GCC would clear `Points{}` with a slow string instruction.
template <int width>
WX_INLINE Points<width> zeros() {
  Points<width> points;
  WX_UNROLL
  for (int row = 0; row < 4; ++row) points[row] = Floats<width>{};
  return points;
}

template <int width>
WX_INLINE Points<width> transposed(const Points<width>& v) {
  const auto low01 = shuffleQuads<width, 0, 4, 1, 5>(v[0], v[1]),
             high01 = shuffleQuads<width, 2, 6, 3, 7>(v[0], v[1]);
  const auto low23 = shuffleQuads<width, 0, 4, 1, 5>(v[2], v[3]),
             high23 = shuffleQuads<width, 2, 6, 3, 7>(v[2], v[3]);
  return {{shuffleQuads<width, 0, 1, 4, 5>(low01, low23), shuffleQuads<width, 2, 3, 6, 7>(low01, low23),
           shuffleQuads<width, 0, 1, 4, 5>(high01, high23), shuffleQuads<width, 2, 3, 6, 7>(high01, high23)}};
}

// The pack of the points pointAt(i).
template <int width, class PointAt>
WX_INLINE Points<width> gather(const PointAt& pointAt) {
  return transposed<width>({{quadsOf<width>(0, pointAt), quadsOf<width>(1, pointAt),
                             quadsOf<width>(2, pointAt), quadsOf<width>(3, pointAt)}});
}

// Calls take(i, point) for each.
template <int width, class Take>
WX_INLINE void scatter(const Points<width>& points, const Take& take) {
  const Points<width> quads = transposed(points);
  WX_UNROLL
  for (int i = 0; i < width; ++i) take(i, quadOf<width>(quads[i % 4], i / 4));
}

// A bit for each lane that holds.
template <int width>
WX_INLINE unsigned bitsOf(Ints<width> holds) {
  unsigned bits = 0;
#ifdef __SSE__
  WX_UNROLL
  for (int quad = 0; quad < width / 4; ++quad)
    bits |= __builtin_ia32_movmskps(quadOf<width>((Floats<width>)holds, quad)) << 4 * quad;
#else
  for (int i = 0; i < width; ++i) bits |= (holds[i] & 1) << i;
#endif
  return bits;
}

// For the few points that a pack's formula cannot take.
template <int width, class Visit>
WX_INLINE void forEachLane(Ints<width> holds, const Visit& visit) {
  for (unsigned bits = bitsOf<width>(holds); bits != 0; bits &= bits - 1) visit(__builtin_ctz(bits));
}

template <int dim, int width>
WX_INLINE Points<width> multiply(const math::Matrix3& matrix, const Points<width>& v,
                                 math::float4 offset = math::float4{}) {
  Points<width> product = zeros<width>();
  WX_UNROLL
  for (int row = 0; row < dim; ++row) {
    product[row] = v[0] * matrix.columns[0][row] + offset[row];
    WX_UNROLL
    for (int axis = 1; axis < dim; ++axis) product[row] += v[axis] * matrix.columns[axis][row];
  }
  return product;
}

template <int dim, int width>
WX_INLINE Points<width> add(Points<width> a, const Points<width>& b) {
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis) a[axis] += b[axis];
  return a;
}

template <int dim, int width>
WX_INLINE Points<width> locate(const math::Frame& frame, const Points<width>& index,
                               const Points<width>& shift) {
  return add<dim>(multiply<dim>(frame.fromIndex, index, frame.offset), multiply<dim>(frame.fromShift, shift));
}

template <int dim, int width>
WX_INLINE Ints<width> isInside(const math::Box& box, const Points<width>& at, float margin = 0) {
  Ints<width> holds = ~Ints<width>{};
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis)
    holds &= (at[axis] >= box.low[axis] + margin) & (at[axis] < box.high[axis] - margin);
  return holds;
}

// Holds a `Pack<width>` for every few of its points, at the width that this processor has.
// GCC gives blocks of namesakes one symbol, even from unnamed namespaces, unless a type tells them apart.
template <template <int> class Pack, int capacity, class Widest = Pack<widest>>
class Block {
 public:
  explicit Block(int count) : count_(count) {}

  int count() const { return count_; }

  // Calls body(width, pack, number of its first point) for each pack.
  template <class Body>
  void forEach(const Body& body) {
    withPacks([&](auto width) {
      auto* own = reinterpret_cast<Pack<width>*>(bytes_.data());
      for (int first = 0; first < count_; first += width) body(width, *own++, first);
    });
  }

 private:
  alignas(64) std::array<std::byte, sizeof(Widest) * capacity / widest> bytes_;
  int count_;
};

}  // namespace warpix::pack
