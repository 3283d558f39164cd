#include "warpix/DeviceImage.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "Common/Base/Error.h"
#include "Common/IO/ImageFile.h"
#include "Toolkit/Access.h"
#include "Toolkit/ImageChecks.h"
#include "Toolkit/Numbers.h"

namespace warpix {

// Memory on either side is made when first needed. While neither side is current, the image is all zero.
struct detail::ImageState {
  Device device;
  ImageInfo info;
  std::shared_ptr<std::byte> host{};
  Buffer onDevice{};  // unused natively
  bool hostIsCurrent = false, deviceIsCurrent = false;

  std::span<std::byte> hostMemory() {
    if (!host) host = allocateHost(info.byteCount());
    return {host.get(), info.byteCount()};
  }

  std::byte* updateHost() {
    const std::span<std::byte> memory = hostMemory();
    if (!hostIsCurrent && deviceIsCurrent) backendOf(device).read(onDevice, memory);
    if (!hostIsCurrent && !deviceIsCurrent) std::memset(memory.data(), 0, memory.size());
    hostIsCurrent = true;
    return memory.data();
  }

  Buffer updateDevice() {
    Backend& backend = backendOf(device);
    if (device.isNative()) {
      updateHost();
      return backend.share(host, info.byteCount());
    }
    if (!onDevice) onDevice = backend.allocate(info.byteCount());
    if (!deviceIsCurrent) hostIsCurrent ? backend.write(onDevice, hostMemory()) : backend.zero(onDevice);
    deviceIsCurrent = true;
    return onDevice;
  }
};

namespace {

using detail::Access;

Geometry gridOfSize(const std::vector<int64_t>& size) {
  checkAxisCount(std::ssize(size));
  Geometry grid{.dimension = static_cast<int>(size.size())};
  std::ranges::copy(size, grid.size.begin());
  return grid;
}

size_t byteOffsetOf(const ImageInfo& info, const Index& index, int channel) {
  int64_t offset = 0;
  for (int axis = maxAxes - 1; axis >= 0; --axis) {
    if (index[axis] < 0 || index[axis] >= info.geometry.size[axis]) {
      const int shown = std::max(axis + 1, info.geometry.dimension);
      throw Error("The pixel ({}) lies outside an image of {}. Indices start at 0, and x comes first.",
                  fmt::join(index.begin(), index.begin() + shown, ", "), info.geometry.sizeText());
    }
    offset = offset * info.geometry.size[axis] + index[axis];
  }
  if (channel < 0 || channel >= info.channels)
    throw Error("The image has no channel {}. Give 0 to {}.", channel, info.channels - 1);
  return (offset * info.channels + channel) * bytesOf(info.pixelType);
}

NumberBytes pixelOf(double value, PixelType type) {
  if (const auto bytes = encodeNumber(value, type)) return *bytes;
  throw Error("Pixels of the type {} cannot hold {}. Round the value, or use another type.", nameOf(type),
              value);
}

}  // namespace

DeviceImage::DeviceImage(const Device& device, const ImageInfo& info)
    : state_(std::make_shared<detail::ImageState>(detail::ImageState{device, checked(info)})) {}

DeviceImage::DeviceImage(const Device& device, const std::vector<int64_t>& size, PixelType type, int channels)
    : DeviceImage(device, ImageInfo{gridOfSize(size), type, channels}) {}

DeviceImage::DeviceImage(const Device& device, const ImageInfo& info, const std::shared_ptr<void>& pixels)
    : DeviceImage(device, info) {
  if (!pixels) throw Error("The pixels of an image are null. Leave them out to get zeros.");
  state_->host = std::static_pointer_cast<std::byte>(pixels);
  state_->hostIsCurrent = true;
}

DeviceImage DeviceImage::read(const Device& device, const std::filesystem::path& path) {
  const Image image = readImage(path);
  return {device, image.info(), image.storage()};
}

void DeviceImage::write(const std::filesystem::path& path) const { writeImage(hostImageOf(*this), path); }

const ImageInfo& DeviceImage::info() const { return state_->info; }
const Device& DeviceImage::device() const { return state_->device; }

bool DeviceImage::isCurrentOnHost() const { return state_->hostIsCurrent || !state_->deviceIsCurrent; }

bool DeviceImage::isCurrentOnDevice() const {
  return state_->deviceIsCurrent || !state_->hostIsCurrent || device().isNative();
}

void* DeviceImage::hostPixels(PixelType type, bool willChange) const {
  if (type != info().pixelType) {
    throw Error(
        "The image's pixels are {}, and were asked for as {}. Ask for their own type, or use pixel().",
        nameOf(info().pixelType), nameOf(type));
  }
  std::byte* pixels = state_->updateHost();
  if (willChange) state_->deviceIsCurrent = false;
  return pixels;
}

double DeviceImage::pixel(const Index& index, int channel) const {
  const size_t offset = byteOffsetOf(info(), index, channel);
  return static_cast<double>(loadNumber(state_->updateHost() + offset, info().pixelType));
}

void DeviceImage::setPixel(const Index& index, double value, int channel) {
  const PixelType type = info().pixelType;
  const size_t offset = byteOffsetOf(info(), index, channel);
  const NumberBytes bytes = pixelOf(value, type);
  std::memcpy(static_cast<std::byte*>(hostPixels(type, true)) + offset, bytes.data(), bytesOf(type));
}

void DeviceImage::fill(double value) {
  const NumberBytes bytes = pixelOf(value, info().pixelType);
  visitPixelType(info().pixelType, [&]<class T>(T pixel) {
    std::memcpy(&pixel, bytes.data(), sizeof pixel);
    std::fill_n(reinterpret_cast<T*>(state_->hostMemory().data()), info().valueCount(), pixel);
  });
  state_->hostIsCurrent = true;
  state_->deviceIsCurrent = false;
}

void DeviceImage::moveTo(const Device& device) {
  if (device == state_->device) return;
  if (state_->deviceIsCurrent) state_->updateHost();
  state_->onDevice = {};
  state_->deviceIsCurrent = false;
  state_->device = device;
}

Buffer bufferToRead(const DeviceImage& image) { return Access::state(image).updateDevice(); }

Buffer bufferToChange(const DeviceImage& image) {
  Buffer buffer = bufferToRead(image);
  Access::state(image).hostIsCurrent = image.device().isNative();
  return buffer;
}

DeviceImage imageOver(const Device& device, const ImageInfo& info, Buffer pixels) {
  if (pixels.size() < info.byteCount()) throw std::logic_error("The buffer is smaller than its image.");
  if (device.isNative()) {
    void* start = pixels.host<void>();
    return {device, info, std::shared_ptr<void>(std::make_shared<Buffer>(std::move(pixels)), start)};
  }
  DeviceImage image(device, info);
  Access::state(image).onDevice = std::move(pixels);
  Access::state(image).deviceIsCurrent = true;
  return image;
}

Image hostImageOf(const DeviceImage& image) {
  Access::state(image).updateHost();
  return {image.info(), Access::state(image).host};
}

}  // namespace warpix
