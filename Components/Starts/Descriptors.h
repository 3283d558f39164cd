#pragma once

#include <span>

#include "Components/Starts/Miniature.h"
#include "Components/Starts/StartMath.h"

namespace warpix {

// Bytes of up to 127, in panels of words. The product of two descriptors is below 2^16, in whatever order
// their bytes are paired.
struct Descriptors {
  Buffer memory;
  int64_t count;
  int words;  // of each

  // Counts are multiples of this.
  static constexpr int multiple = 16;

  size_t bytes() const { return count * words * sizeof(uint32_t); }
  // Natively.
  uint32_t* firstWordOf(int64_t number) const {
    return memory.host<uint32_t>() + math::startInPanels(number, words);
  }
};

// For each rotation in turn, those of the voxels as they look once the image is turned. The last voxel is
// repeated to fill a multiple.
Descriptors describe(Backend& backend, const Miniature& image, std::vector<math::int4> voxels,
                     std::span<const Matrix> rotations);

}  // namespace warpix
