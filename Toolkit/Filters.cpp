#include "warpix/Filters.h"

#include "Toolkit/Access.h"
#include "Toolkit/Filtered.h"

namespace warpix {

DeviceImage filtered(const DeviceImage& image, const Filter& filter, std::optional<PixelType> type,
                     ClipCount* clipped) {
  Backend& backend = backendOf(image.device());
  const PixelType from = image.info().pixelType, to = type.value_or(from);
  if (filter.runsOn(backend, from, to)) {
    const ImageBuffer result = filter.apply(backend, {image.info(), bufferToRead(image)}, to, clipped);
    return imageOver(image.device(), result.info, result.pixels);
  }
  const Buffer pixels(hostImageOf(image).storage(), image.info().byteCount());
  const Image result =
      toHost(nativeBackend(), filter.apply(nativeBackend(), {image.info(), pixels}, to, clipped));
  return {image.device(), result.info(), result.storage()};
}

DeviceImage mean(const DeviceImage& image, const std::vector<int64_t>& radius,
                 std::optional<PixelType> type) {
  return filtered(image, Filter::mean(image.geometry(), radius), type);
}

DeviceImage gaussian(const DeviceImage& image, const std::vector<double>& sigma,
                     std::optional<PixelType> type, GaussianKind kind) {
  return filtered(image, Filter::gaussian(image.geometry(), sigma, kind), type);
}

DeviceImage convolve(const DeviceImage& image, const DeviceImage& kernel, std::optional<PixelType> type) {
  return filtered(image, Filter::convolution(image.geometry(), hostImageOf(kernel)), type);
}

DeviceImage window(const Device& device, WindowKind kind, int dimension) {
  const Image image = windowImage(kind, dimension);
  return {device, image.info(), image.storage()};
}

DeviceImage copy(const DeviceImage& image, std::optional<PixelType> type) {
  return filtered(image, Filter::copy(), type);
}

}  // namespace warpix
