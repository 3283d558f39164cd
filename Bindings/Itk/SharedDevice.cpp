#include "warpix/itk/SharedDevice.h"

#include <mutex>
#include <optional>

#include "Common/Base/Error.h"
#include "Common/Compute/DeviceControls.h"
#include "OpenCL/Error.h"
#include "Toolkit/Access.h"

namespace warpix {
namespace {

std::mutex turn;

// Never destroyed: at exit the driver may be gone already.
std::optional<Device>& chosenDevice() {
  static auto& device = *new std::optional<Device>;
  return device;
}

const Device& sharedDevice() {
  if (!chosenDevice()) chosenDevice().emplace();
  return *chosenDevice();
}

}  // namespace

Device itkDevice() {
  const std::scoped_lock lock(turn);
  return sharedDevice();
}

void setItkDevice(const Device& device) {
  const std::scoped_lock lock(turn);
  chosenDevice() = device;
}

DeviceImage detail::runForItk(DeviceImage input, const ItkWork& work, std::string& warning) {
  const std::scoped_lock lock(turn);
  const Device& device = sharedDevice();
  try {
    input.moveTo(device);
    DeviceImage result = work(input);
    device.finish();  // a lack of memory may show only now
    return result;
  } catch (const opencl::Error& problem) {
    warning = fmt::format("This filter cannot be computed by {}. {}", device.name(), problem.summary());
    if (DeviceControls({}).requiresDevice)
      throw Error("{} WARPIX_REQUIRE_DEVICE=1 forbids a fall-back to the CPU.", warning);
  }
  warning += " The CPU takes over.";
  input.moveTo(Device("native"));
  return work(input);
}

void detail::downloadForItk(const DeviceImage& image, void* pixels) {
  const std::scoped_lock lock(turn);
  const std::span bytes(static_cast<std::byte*>(pixels), image.info().byteCount());
  if (!image.isCurrentOnHost()) return backendOf(image.device()).read(bufferToRead(image), bytes);
  nativeBackend().read({hostImageOf(image).storage(), bytes.size()}, bytes);
}

}  // namespace warpix
