#include "Testing/Support/TestBackends.h"

#include <cstdlib>
#include <iostream>

#include "Common/Compute/DeviceControls.h"
#include "OpenCL/Context.h"
#include "OpenCL/Logger.h"

namespace warpix::testing {
namespace {

std::string findChoice() {
  const char* given = std::getenv("WARPIX_DEVICE");
  std::string choice = given != nullptr ? given : "";
  if (choice.starts_with("gpu") || choice.starts_with("opencl-cpu")) return choice;
  opencl::Logger silent;
  return opencl::listDevices(opencl::DeviceType::Gpu, silent).devices.empty() ? "opencl-cpu" : "gpu";
}

opencl::DeviceInfo findDevice() {
  opencl::Logger silent;
  opencl::DeviceInfo device = DeviceControls({.device = openclDeviceChoice()}).select(silent);
  std::cout << "OpenCL tests run on " << device.title() << ".\n";
  return device;
}

}  // namespace

std::string openclDeviceChoice() {
  static const std::string choice = findChoice();
  return choice;
}

const opencl::DeviceInfo& openclDevice() {
  static const opencl::DeviceInfo device = findDevice();
  return device;
}

Backend& openclBackend() {
  // Never destroyed, because at exit the driver may be gone already.
  static Backend& backend =
      *makeOpenCLBackend(opencl::Context::shared(openclDevice()), std::make_shared<opencl::Logger>())
           .release();
  return backend;
}

}  // namespace warpix::testing
