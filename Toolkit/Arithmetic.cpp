#include "warpix/Arithmetic.h"

#include "Common/Base/Error.h"
#include "Components/Filters/Arithmetic.h"
#include "Components/Filters/Planes.h"
#include "OpenCL/Queue.h"
#include "Toolkit/Access.h"

namespace warpix {
namespace {

std::string formOf(const ImageInfo& info) {
  return fmt::format("{} pixels of {}{}", info.geometry.sizeText(),
                     info.channels > 1 ? fmt::format("{} x ", info.channels) : "", nameOf(info.pixelType));
}

DeviceImage combine(Operation operation, const char* verb, const DeviceImage& first,
                    const DeviceImage& second) {
  requireSameDevice(first.device(), second.device(), "The two images");
  const ImageInfo& info = first.info();
  if (formOf(info) != formOf(second.info())) {
    throw Error("Cannot {} images with {} and with {}. Give two of one size, type and number of channels.",
                verb, formOf(info), formOf(second.info()));
  }
  const auto on = [&](Backend& backend, const Buffer& a, const Buffer& b) {
    return combinePixels(backend, operation, a, b, info.pixelType, static_cast<int64_t>(info.valueCount()));
  };
  Backend& backend = backendOf(first.device());
  if (info.pixelType != PixelType::Float64 || backend.queue() == nullptr ||
      backend.queue()->device().hasDouble)
    return imageOver(first.device(), info, on(backend, bufferToRead(first), bufferToRead(second)));

  const auto onHost = [&](const DeviceImage& image) {
    return Buffer(hostImageOf(image).storage(), info.byteCount());
  };
  const Image result = toHost(nativeBackend(), {info, on(nativeBackend(), onHost(first), onHost(second))});
  return {first.device(), info, result.storage()};
}

}  // namespace

DeviceImage add(const DeviceImage& first, const DeviceImage& second) {
  return combine(Operation::Add, "add", first, second);
}

DeviceImage subtract(const DeviceImage& first, const DeviceImage& second) {
  return combine(Operation::Subtract, "subtract", first, second);
}

DeviceImage multiply(const DeviceImage& first, const DeviceImage& second) {
  return combine(Operation::Multiply, "multiply", first, second);
}

}  // namespace warpix
