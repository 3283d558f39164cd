#pragma once

#include <memory>
#include <span>

#include "warpix/ImageInfo.h"

namespace warpix {

// Pixels on the host: channels run fastest, then the first axis. Copies share the pixels.
class Image {
 public:
  Image() = default;
  explicit Image(const ImageInfo& info);  // its pixels are not set
  // Takes `pixels`, of info.byteCount() bytes, as its memory.
  Image(const ImageInfo& info, const std::shared_ptr<void>& pixels)
      : info_(info), pixels_(std::static_pointer_cast<std::byte>(pixels)) {}

  const ImageInfo& info() const { return info_; }
  const Geometry& geometry() const { return info_.geometry; }
  PixelType pixelType() const { return info_.pixelType; }

  const std::shared_ptr<std::byte>& storage() const { return pixels_; }
  std::span<std::byte> bytes() const { return {pixels_.get(), info_.byteCount()}; }

  // Throws unless T is the pixel type.
  template <class T>
  std::span<T> values() const {
    if (pixelTypeOf<T>() != info_.pixelType) refuseType(pixelTypeOf<T>());
    return {reinterpret_cast<T*>(pixels_.get()), info_.valueCount()};
  }

  // The same pixels, placed elsewhere. The voxel count must not change.
  Image withGeometry(const Geometry& geometry) const {
    return {{geometry, info_.pixelType, info_.channels, info_.isColour}, pixels_};
  }

 private:
  [[noreturn]] void refuseType(PixelType asked) const;

  ImageInfo info_;
  std::shared_ptr<std::byte> pixels_;
};

}  // namespace warpix
