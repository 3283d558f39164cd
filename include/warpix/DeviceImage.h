#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "warpix/Device.h"
#include "warpix/ImageInfo.h"

namespace warpix {

namespace detail {
struct ImageState;
}

// An image that knows whether the host or the device has its newest pixels, and copies them only when the
// other side asks. Copies of a DeviceImage share the pixels.
class DeviceImage {
 public:
  // These three are all zero. `size` has 1 to 5 lengths, x first.
  DeviceImage(const Device& device, const ImageInfo& info);
  DeviceImage(const Device& device, const std::vector<int64_t>& size, PixelType type = PixelType::Float32,
              int channels = 1);
  DeviceImage(const Device& device, std::initializer_list<int64_t> size, PixelType type = PixelType::Float32,
              int channels = 1)
      : DeviceImage(device, std::vector(size), type, channels) {}
  // Takes `pixels`, of info.byteCount() bytes, as its memory on the host.
  DeviceImage(const Device& device, const ImageInfo& info, const std::shared_ptr<void>& pixels);

  static DeviceImage read(const Device& device, const std::filesystem::path& path);
  void write(const std::filesystem::path& path) const;

  const ImageInfo& info() const;
  const Geometry& geometry() const { return info().geometry; }
  const Device& device() const;

  // Whether that side has the newest pixels, and so needs no copy. Natively both always have.
  bool isCurrentOnHost() const;
  bool isCurrentOnDevice() const;

  // The pixels on the host; T must be their type. Ask again after the image has been used on the device.
  template <class T>
  std::span<const T> values() const {
    return {static_cast<const T*>(hostPixels(pixelTypeOf<T>(), false)), info().valueCount()};
  }
  template <class T>
  std::span<T> writableValues() {
    return {static_cast<T*>(hostPixels(pixelTypeOf<T>(), true)), info().valueCount()};
  }

  // For any pixel type. An integer type must be able to hold the value.
  double pixel(const Index& index, int channel = 0) const;
  void setPixel(const Index& index, double value, int channel = 0);
  void fill(double value);

  // With its copies. The pixels travel through the host.
  void moveTo(const Device& device);

 private:
  friend detail::Access;
  void* hostPixels(PixelType type, bool willChange) const;

  std::shared_ptr<detail::ImageState> state_;
};

}  // namespace warpix
