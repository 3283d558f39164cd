#include "OpenCL/DeviceSelection.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "OpenCL/Error.h"

namespace warpix::opencl {
namespace {

constexpr const char* driverHints =
    "Install the OpenCL driver for your hardware (package names are Debian's):\n"
    "  NVIDIA GPU: the NVIDIA driver with nvidia-opencl-icd\n"
    "  AMD GPU: from Debian 13 on, rocm-opencl-icd, or mesa-opencl-icd with RUSTICL_ENABLE=radeonsi;\n"
    "    on Debian 12, rocm-opencl-runtime from AMD's ROCm repository. Join the groups render and video\n"
    "  Intel GPU: intel-opencl-icd\n"
    "  Any CPU: PoCL, pocl-opencl-icd, which needs /sys and a POCL_CACHE_DIR or home to write to\n"
    "Drivers register in /etc/OpenCL/vendors, and `warpix devices` lists what they offer, or why not.";

[[noreturn]] void refuse(const std::string& explanation) { throw Error(Error::Cause::NoDevice, explanation); }

}  // namespace

DeviceInfo selectDevice(const std::string& type, int id, Logger& logger) {
  if (type != "GPU" && type != "CPU") {
    refuse(fmt::format(R"(The OpenCL device type "{}" is unknown. )"
                       R"(Use (OpenCLDeviceType "GPU") or (OpenCLDeviceType "CPU").)",
                       type));
  }
  const DeviceType known = type == "GPU" ? DeviceType::Gpu : DeviceType::Cpu;
  return selectFrom(listDevices(known, logger), known, id);
}

DeviceInfo selectFrom(const DeviceList& list, DeviceType type, int id) {
  const char* typeName = type == DeviceType::Gpu ? "GPU" : "CPU";
  if (!list.hasPlatform) refuse(fmt::format("No OpenCL platform was found.\n{}", driverHints));
  if (list.devices.empty()) refuse(fmt::format("No OpenCL {} device was found.\n{}", typeName, driverHints));
  if (id == fastestDevice) return *std::ranges::max_element(list.devices, {}, &DeviceInfo::flops);
  if (id >= 0 && std::cmp_less(id, list.devices.size())) return list.devices[id];
  std::string text =
      fmt::format("There is no OpenCL {0} device with ID {1}. The {0} devices are:", typeName, id);
  for (const DeviceInfo& device : list.devices) text += "\n" + describe(device);
  refuse(text);
}

std::string describe(const DeviceInfo& device) {
  constexpr double gibibyte = 1 << 30;
  return fmt::format(
      "  Name: {name}\n"
      "    Vendor: {vendor}\n"
      "    Has double support: {hasDouble}\n"
      "    Type: {type}\n"
      "    Driver: {driver}\n"
      "    Memory: {memory:.1f} GiB\n"
      "    Speed: about {speed:.0f} GFLOPS from {units} compute units\n"
      "    In a parameter file:\n"
      "      (OpenCLDeviceType \"{type}\")\n"
      "      (OpenCLDeviceID \"{id}\")\n"
      "    Elsewhere: --device {word}:{id} or WARPIX_DEVICE={word}:{id}",
      fmt::arg("name", device.name), fmt::arg("vendor", device.vendor),
      fmt::arg("hasDouble", device.hasDouble ? "Yes" : "No"), fmt::arg("type", device.typeName()),
      fmt::arg("driver", device.driver),
      fmt::arg("memory", static_cast<double>(device.globalMemory) / gibibyte),
      fmt::arg("speed", device.flops / 1e9), fmt::arg("units", device.computeUnits),
      fmt::arg("id", device.id), fmt::arg("word", device.isGpu ? "gpu" : "opencl-cpu"));
}

}  // namespace warpix::opencl
