#include "Common/Image/Runs.h"

#include <algorithm>
#include <stdexcept>

namespace warpix {

Runs::Runs(const Region& region, const Index& wholeSize, size_t voxelBytes)
    : counts_(region.size), length_(voxelBytes) {
  auto stride = static_cast<int64_t>(voxelBytes);
  for (int axis = 0; axis < maxAxes; stride *= wholeSize[axis++]) {
    strides_[axis] = stride;
    first_ += region.start[axis] * stride;
    if (length_ != static_cast<size_t>(stride)) continue;
    length_ *= region.size[axis];
    counts_[axis] = 1;
  }
}

size_t Runs::offset(int64_t run) const {
  size_t offset = first_;
  for (int axis = 1; run > 0; run /= counts_[axis++]) offset += run % counts_[axis] * strides_[axis];
  return offset;
}

std::vector<Region> smallPieces(const ImageInfo& info) {
  constexpr size_t pieceBytes = 2 << 20;
  auto room = static_cast<int64_t>(pieceBytes / (bytesOf(info.pixelType) * info.channels));
  std::vector<Region> pieces{Region{}};
  for (int axis = 0; axis < maxAxes; ++axis) {
    const int64_t length = info.geometry.size[axis];
    const int64_t step = std::clamp<int64_t>(room, 1, length);
    room /= length;
    std::vector<Region> longer;
    for (int64_t start = 0; start < length; start += step) {
      for (Region piece : pieces) {
        piece.start[axis] = start;
        piece.size[axis] = std::min(step, length - start);
        longer.push_back(piece);
      }
    }
    pieces = std::move(longer);
  }
  return pieces;
}

Region shifted(Region region, const Index& shift) {
  for (int axis = 0; axis < maxAxes; ++axis) region.start[axis] += shift[axis];
  return region;
}

void requireInside(const Region& region, const Index& wholeSize) {
  for (int axis = 0; axis < maxAxes; ++axis) {
    const int64_t start = region.start[axis];
    if (start < 0 || region.size[axis] < 1 || start + region.size[axis] > wholeSize[axis]) {
      throw std::invalid_argument("A part must lie inside its image.");
    }
  }
}

}  // namespace warpix
