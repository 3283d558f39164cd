#pragma once

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Common/Compute/SpaceMath.h"

namespace warpix {

inline int64_t rowCountOf(math::int4 size) { return int64_t{size[1]} * size[2]; }

// Calls body(dim, row, index of its first point) for each row of a grid, in parallel.
template <class Body>
void forEachGridRow(int dimension, math::int4 size, const Body& body) {
  parallelFor(rowCountOf(size), ceilDiv(256, size[0]), [&](int64_t begin, int64_t end) {
    withDimension(dimension, [&](auto dim) {
      for (int64_t row = begin; row < end; ++row) body(dim, row, math::voxelAt(size, row * size[0]));
    });
  });
}

// Calls body(index) for each point of the row that begins at `first`. The body is inlined, with the fastest
// instructions, and copied, so that what it has captured stays in registers.
template <class Body>
void forEachInRow(math::int4 size, math::int4 first, const Body& body) {
  withFastInstructions([&] {
    Body own = body;
    for (math::int4 index = first; index[0] < size[0]; index += math::int4{1}) own(index);
  });
}

}  // namespace warpix
