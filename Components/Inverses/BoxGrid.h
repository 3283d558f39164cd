#pragma once

#include <algorithm>
#include <span>

#include "Common/Image/Bounds.h"

namespace warpix {

// Calls visit(index) for each index from `first` to `last`, inclusive.
template <class Visit>
void forEachIndex(const Index& first, const Index& last, const Visit& visit) {
  Index at{};
  for (at[3] = first[3]; at[3] <= last[3]; ++at[3]) {
    for (at[2] = first[2]; at[2] <= last[2]; ++at[2]) {
      for (at[1] = first[1]; at[1] <= last[1]; ++at[1]) {
        for (at[0] = first[0]; at[0] <= last[0]; ++at[0]) visit(at);
      }
    }
  }
}

inline int64_t offsetIn(const Index& size, const Index& at) {
  return at[0] + size[0] * (at[1] + size[1] * (at[2] + size[2] * at[3]));
}

// The same value on the first axes, and `rest` on the others.
inline Index onAxes(int dimension, int64_t value, int64_t rest = 0) {
  Index index;
  index.fill(rest);
  std::fill_n(index.begin(), dimension, value);
  return index;
}

// Coarse cells along the world's axes that cover some boxes, of which there must be at least one.
class BoxGrid {
 public:
  BoxGrid(std::span<const Bounds> boxes, int dimension);

  const Geometry& geometry() const { return geometry_; }
  int64_t nearestCell(const Vector& point) const { return offsetIn(geometry_.size, nearestIndex(point)); }

  template <class Visit>
  void forEachCell(const Bounds& box, const Visit& visit) const {
    forEachIndex(nearestIndex(box.low), nearestIndex(box.high),
                 [&](const Index& at) { visit(offsetIn(geometry_.size, at)); });
  }

 private:
  Index nearestIndex(const Vector& point) const;

  Geometry geometry_;
};

}  // namespace warpix
