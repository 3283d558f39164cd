#pragma once

#include "Common/Compute/Backend.h"
#include "Common/Image/Image.h"

namespace warpix {

// An image on a back end, laid out as on the host. Copies share the pixels.
struct ImageBuffer {
  ImageInfo info;
  Buffer pixels;
};

// Natively the image shares the buffer.
Image toHost(Backend& backend, const ImageBuffer& image);

// The values in a region that did not fit their integer type. Counting them waits for the device.
struct ClipCount {
  Region region;
  int64_t values = 0;
};

// What filters work on: `count` one-channel images, one after the other, in the type of their sums.
struct Planes {
  Index size;
  int64_t count = 1;
  PixelType type = PixelType::Float32;  // or Float64; for the digits of integers, UInt32 or UInt64
  Buffer values{};
  bool mayBeOverwritten = false;

  int64_t valueCount() const { return product(size) * count; }
  size_t byteCount() const { return valueCount() * bytesOf(type); }
  // Of the same shape, and uninitialised.
  Planes another(Backend& backend) const { return {size, count, type, backend.allocate(byteCount()), true}; }
};

// A plane for each channel, of Float32 or Float64. An image that is one already is shared.
Planes toPlanes(Backend& backend, const ImageBuffer& image, PixelType type);
// Rounds and saturates integers.
ImageBuffer fromPlanes(Backend& backend, const Planes& planes, const ImageInfo& info,
                       ClipCount* clipped = nullptr);

// Cuts integer pixels into digits, a plane for each, so short that `terms` of them add up without overflow.
class Digits {
 public:
  static constexpr uint64_t mostTerms = uint64_t{1} << 54;

  Digits(PixelType pixelType, uint64_t terms);

  size_t bytesPerValue() const { return count_ * bytesOf(sumType_); }
  Planes split(Backend& backend, const ImageBuffer& image) const;
  // The integers nearest to the sums over `terms`.
  ImageBuffer meansOf(Backend& backend, const Planes& sums, const ImageInfo& info) const;

 private:
  uint64_t terms_;
  PixelType sumType_;
  int bits_, count_;
};

}  // namespace warpix
