#pragma once

#include <cstdint>

#include "warpix/ImageInfo.h"

namespace warpix {

// What a page says of a strip or tile in JPEG 2000. Its stream may end where the page does, or fill the
// chunk.
struct Jpeg2000Chunk {
  int64_t width, mostHeight;
  int64_t usedWidth, usedHeight;
  int samples;
  PixelType type;
  bool isYCbCr;

  size_t byteCount() const { return width * usedHeight * samples * bytesOf(type); }  // when it is decoded
};

}  // namespace warpix
