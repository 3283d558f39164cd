#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "Common/Base/HostMemory.h"
#include "Common/Image/PixelType.h"

namespace warpix {

// Pixels on the host: channels run fastest, then the first axis. Copies share the pixels.
class Image {
 public:
  Image() = default;
  explicit Image(const ImageInfo& info) : info_(info), pixels_(allocateHost(info.byteCount())) {}
  Image(const ImageInfo& info, std::shared_ptr<std::byte> pixels) : info_(info), pixels_(std::move(pixels)) {}

  const ImageInfo& info() const { return info_; }
  const Geometry& geometry() const { return info_.geometry; }
  PixelType pixelType() const { return info_.pixelType; }

  const std::shared_ptr<std::byte>& storage() const { return pixels_; }
  std::span<std::byte> bytes() const { return {pixels_.get(), info_.byteCount()}; }

  // T must be the pixel type.
  template <class T>
  std::span<T> values() const {
    return {reinterpret_cast<T*>(pixels_.get()), info_.valueCount()};
  }

  // The same pixels, placed elsewhere. The voxel count must not change.
  Image withGeometry(const Geometry& geometry) const {
    ImageInfo placed = info_;
    placed.geometry = geometry;
    return {placed, pixels_};
  }

 private:
  ImageInfo info_;
  std::shared_ptr<std::byte> pixels_;
};

}  // namespace warpix
