#pragma once

#include <memory>
#include <string>

#include "OpenCL/DeviceInfo.h"

namespace warpix::opencl {

class Context;

constexpr int fastestDevice = -1;

// What the calls of OpenCLSetup.h have set.
std::shared_ptr<Context> defaultContext();  // null until CreateOpenCLContext succeeds
std::shared_ptr<Logger> defaultLogger();    // silent until CreateOpenCLLogger is called

// `type` is "GPU" or "CPU". A wrong choice throws an Error whose summary says what to choose instead.
DeviceInfo selectDevice(const std::string& type, int id, Logger& logger);
DeviceInfo selectFrom(const DeviceList& list, DeviceType type, int id);

// An indented paragraph that ends with the lines that choose this device.
std::string describe(const DeviceInfo& device);

}  // namespace warpix::opencl
