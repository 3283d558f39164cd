#include "Common/Compute/DeviceControls.h"

#include <cstdlib>

#include "Common/Base/Error.h"
#include "Common/Base/MemoryLimits.h"
#include "Common/Base/Words.h"
#include "OpenCL/DeviceSelection.h"
#include "OpenCL/Error.h"

namespace warpix {
namespace {

using Choice = DeviceControls::Choice;

// An empty variable counts as unset.
std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<size_t> memoryCap(const char* name) {
  const auto text = variable(name);
  if (!text) return std::nullopt;
  if (const auto bytes = parseMemorySize(*text)) return bytes;
  throw Error(
      "{}={} is not an amount of memory. Give a number above 0 with K, M, G or T, such as 512M or 4G.", name,
      *text);
}

Choice parseDevice(std::string_view text, std::string& type, int& id) {
  if (text == "auto") return Choice::Auto;
  if (text == "native") return Choice::Native;
  const size_t colon = text.find(':');
  const std::string_view word = text.substr(0, colon);
  if (word != "gpu" && word != "opencl-cpu") return Choice::Malformed;
  type = word == "gpu" ? "GPU" : "CPU";
  if (colon == std::string_view::npos) return Choice::OpenCL;
  const std::optional<int> number = plainNumberIn<int>(text.substr(colon + 1));
  id = number.value_or(id);
  return number ? Choice::OpenCL : Choice::Malformed;
}

}  // namespace

DeviceControls::DeviceControls(const DeviceRequest& request)
    : deviceMemory(memoryCap("WARPIX_DEVICE_MEMORY")), hostMemory(memoryCap("WARPIX_HOST_MEMORY")) {
  if (const auto device = request.device ? request.device : variable("WARPIX_DEVICE")) {
    origin = (request.device ? "--device " : "WARPIX_DEVICE=") + *device;
    choice = parseDevice(*device, type, id);
  } else if (request.type || request.id) {
    choice = Choice::OpenCL;
    type = request.type.value_or(type);
    id = request.id.value_or(id);
    origin = fmt::format(R"((OpenCLDeviceType "{}") (OpenCLDeviceID "{}"))", type, id);
  }
  const std::string required = variable("WARPIX_REQUIRE_DEVICE").value_or("0");
  requiresDevice = required == "1";
  if (!requiresDevice && required != "0") {
    warning = fmt::format("WARPIX_REQUIRE_DEVICE={} is ignored. Set it to 1 or 0.", required);
  }
}

opencl::DeviceInfo DeviceControls::select(opencl::Logger& logger) const {
  if (choice != Choice::Malformed) return opencl::selectDevice(type, id, logger);
  throw opencl::Error(opencl::Error::Cause::NoDevice,
                      "A device is one of auto, native, gpu, gpu:ID, opencl-cpu and opencl-cpu:ID. "
                      "`warpix devices` lists the IDs.");
}

}  // namespace warpix
