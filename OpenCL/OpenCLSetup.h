#pragma once

#include <string>

namespace warpix {

// Opens the device for jobs that do not choose one. Does nothing, and returns true, after a call
// that succeeded. `type` is "GPU" or "CPU"; `id` counts the devices of that type over all platforms,
// and -1 is the one with the most FLOPS. On false, `error` says why and what to do.
bool CreateOpenCLContext(std::string& error, const std::string& type = "GPU", int id = -1);

// From now on <folder>/<prefix>_opencl.log gets the device, driver messages, build logs and errors
// of jobs that have no such log of their own.
void CreateOpenCLLogger(const std::string& prefix, const std::string& folder);

}  // namespace warpix
