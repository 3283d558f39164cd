#pragma once

// Where the parts of an image lie among its bytes.

#include <vector>

#include "Common/Image/Image.h"

namespace warpix {

// A region as stretches of equal length, each of which lies in one piece in the whole.
class Runs {
 public:
  Runs(const Region& region, const Index& wholeSize, size_t voxelBytes);

  int64_t count() const { return product(counts_); }
  size_t length() const { return length_; }
  size_t offset(int64_t run) const;

 private:
  Index counts_;
  Index strides_{};
  size_t first_ = 0;
  size_t length_;
};

// Cuts an image into regions of a few megabytes that each lie in one piece.
std::vector<Region> smallPieces(const ImageInfo& info);

Region shifted(Region region, const Index& shift);

// Throws std::invalid_argument if the region is empty or leaves the whole.
void requireInside(const Region& region, const Index& wholeSize);

}  // namespace warpix
