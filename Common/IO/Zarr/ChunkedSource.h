#pragma once

#include <functional>

#include "Common/Image/Source.h"

namespace warpix {

// One level of an array that a library reads.
struct ChunkedLevel {
  ImageInfo info;
  Index chunk;  // what the library decodes at once: all 1 if it can read any region as cheaply
  // Fills an image with the pixels from `start` on. It is called from several threads at once.
  std::function<void(const Index& start, const Image& target)> fetch;
};

// Fetches cells of whole chunks, and keeps the last ones in an eighth of WARPIX_HOST_MEMORY, or in 512 MB. A
// cell has about `leastBytes` or more, which repay the cost of a call.
std::shared_ptr<const ImageSource> chunkedSourceOf(std::vector<ChunkedLevel> levels, size_t leastBytes);

// The grid of a level whose place nobody states. Its voxels are taken for means over those of `full`.
Geometry levelOver(const Geometry& full, const Index& size);

}  // namespace warpix
