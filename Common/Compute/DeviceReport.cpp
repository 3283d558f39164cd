#include <fmt/core.h>

#include "Common/Compute/Devices.h"
#include "OpenCL/DeviceSelection.h"
#include "OpenCL/Error.h"
#include "OpenCL/Logger.h"

namespace warpix {
namespace {

using Choice = DeviceControls::Choice;

std::string listing(opencl::DeviceType type, std::string_view typeName, opencl::Logger& logger) {
  const auto devices = opencl::listDevices(type, logger).devices;
  std::string text = fmt::format("OpenCL {} devices:{}\n", typeName, devices.empty() ? " none" : "");
  for (const opencl::DeviceInfo& device : devices) text += describe(device) + "\n";
  return text + "\n";
}

std::string verdict(const DeviceControls& controls, opencl::Logger& logger) {
  const std::string native = nativeBackend().name();
  if (controls.choice == Choice::Native)
    return fmt::format("Jobs run on {}, as {} asks.", native, controls.origin);
  const bool isAutomatic = controls.isAutomatic();
  try {
    const std::string device = controls.select(logger).title();
    if (!isAutomatic) return fmt::format("Jobs run on {}, as {} asks.", device, controls.origin);
    return fmt::format("Jobs run on {}, the fastest GPU.{}", device,
                       controls.isAnySet() ? "" : " Those too small to repay starting it run on the CPU.");
  } catch (const opencl::Error& problem) {
    return fmt::format(
        "{}, because {}. {}",
        controls.requiresDevice ? "Jobs stop under WARPIX_REQUIRE_DEVICE=1" : "Jobs run on " + native,
        isAutomatic ? "there is no GPU to use" : controls.origin + " cannot be used", problem.what());
  }
}

}  // namespace

std::string describeDevices(const std::optional<std::string>& device) {
  const DeviceControls controls({.device = device});
  opencl::Logger silent;
  std::string text = listing(opencl::DeviceType::Gpu, "GPU", silent);
  text += listing(opencl::DeviceType::Cpu, "CPU", silent);
  text += fmt::format("Without OpenCL: {}\n    --device native or WARPIX_DEVICE=native\n\n",
                      nativeBackend().name());
  if (!controls.warning.empty()) text += controls.warning + "\n";
  return text + verdict(controls, silent) + "\n";
}

}  // namespace warpix
