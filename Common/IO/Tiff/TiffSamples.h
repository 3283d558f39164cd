#pragma once

#include <cstdint>
#include <memory>

#include "warpix/ImageInfo.h"

namespace warpix {

// How a page stores each value: TIFF's BitsPerSample and SampleFormat.
struct SampleKind {
  int bits = 8;
  int format = 1;

  // The smallest that holds it. Throws Error if none does.
  PixelType type() const;
  bool isPlain() const { return static_cast<size_t>(bits) == 8 * bytesOf(type()); }
  int64_t rowBytes(int64_t values) const { return (values * bits + 7) / 8; }
};

using DecodedBytes = std::unique_ptr<std::byte[]>;

// Rows of `length` samples as libtiff decodes them, in values of the pixel type.
DecodedBytes widened(DecodedBytes rows, int64_t count, int64_t length, SampleKind kind);

// Undoes the horizontal predictor in such values, of which `samples` make a pixel.
void addUpRows(std::byte* rows, int64_t count, int64_t length, int samples, PixelType type);

}  // namespace warpix
