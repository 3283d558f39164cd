#include "OpenCL/DeviceInfo.h"

#include <CL/cl_ext.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "OpenCL/DriverGuards.h"
#include "OpenCL/Handle.h"
#include "OpenCL/Logger.h"

namespace warpix::opencl {
namespace {

template <class T>
T ask(cl_device_id device, cl_device_info property) {
  return query<T>("clGetDeviceInfo", clGetDeviceInfo, device, property);
}

std::string ask(cl_platform_id platform, cl_platform_info property) {
  return query<std::string>("clGetPlatformInfo", clGetPlatformInfo, platform, property);
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool isHidden(std::string_view feature) {
  const char* hidden = std::getenv("WARPIX_HIDE_FEATURES");
  return hidden != nullptr && contains(hidden, feature);
}

// 0 unless GPUs are imitated.
size_t imitatedGroupSize() {
  const char* size = std::getenv("WARPIX_IMITATE_GPU");
  return size != nullptr ? std::strtoul(size, nullptr, 10) : 0;
}

void imitateSmallGpu(DeviceInfo& device, size_t groupSize) {
  device.localMemory = std::min<size_t>(device.localMemory, 32 << 10);
  device.maxGroupSize = std::min(device.maxGroupSize, groupSize);
  device.launchLimit = {.work = 1 << 20, .itemsAtOnce = 256};
}

// OpenCL does not say how wide a GPU's compute unit is, and vendors differ by a factor of 16.
unsigned lanesPerComputeUnit(const DeviceInfo& device) {
  if (!device.isGpu) return ask<cl_uint>(device.handle, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
  if (contains(device.vendor, "NVIDIA") || contains(device.vendor, "Apple")) return 128;
  if (contains(device.vendor, "Advanced Micro") || contains(device.vendor, "AMD")) return 64;
  return 8;
}

// An older driver lacks functions, and the loader would call a null pointer.
void requireUsable(cl_device_id device) {
  const auto version = ask<std::string>(device, CL_DEVICE_VERSION);
  const bool isOld = version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1");
  const char* flaw = isOld                                                            ? "lacks OpenCL 1.2"
                     : ask<cl_bool>(device, CL_DEVICE_AVAILABLE) == CL_FALSE          ? "is not available"
                     : ask<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE ? "has no compiler"
                                                                                      : nullptr;
  if (flaw == nullptr) return;
  throw Error(Error::Cause::NoDevice,
              fmt::format("{} {}, and is passed over.", ask<std::string>(device, CL_DEVICE_NAME), flaw));
}

DeviceInfo inspect(cl_platform_id platform, cl_device_id handle, DeviceType type) {
  requireUsable(handle);
  DeviceInfo device;
  device.platformHandle = platform;
  device.handle = handle;
  device.name = ask<std::string>(handle, CL_DEVICE_NAME);
  device.vendor = ask<std::string>(handle, CL_DEVICE_VENDOR);
  device.platform =
      fmt::format("{}, {}", ask(platform, CL_PLATFORM_NAME), ask(platform, CL_PLATFORM_VERSION));
  device.driver = ask<std::string>(handle, CL_DRIVER_VERSION);
  device.isGpu = type == DeviceType::Gpu;
  const auto extensions = ask<std::string>(handle, CL_DEVICE_EXTENSIONS);
  device.hasDouble = ask<cl_device_fp_config>(handle, CL_DEVICE_DOUBLE_FP_CONFIG) != 0 && !isHidden("fp64");
  device.hasInt64Atomics = contains(extensions, "cl_khr_int64_base_atomics") && !isHidden("int64-atomics");
  device.computeUnits = static_cast<int>(ask<cl_uint>(handle, CL_DEVICE_MAX_COMPUTE_UNITS));
  const auto megahertz = ask<cl_uint>(handle, CL_DEVICE_MAX_CLOCK_FREQUENCY);
  const double hertz = megahertz > 0 ? 1e6 * megahertz : 1e9;  // Intel's runtime does not know AMD's clocks
  const size_t lanes = size_t{lanesPerComputeUnit(device)} * device.computeUnits;
  device.flops = 2 * hertz * static_cast<double>(lanes);
  if (device.isGpu) device.launchLimit = LaunchLimit::ofGpu(lanes, hertz);
  device.globalMemory = ask<cl_ulong>(handle, CL_DEVICE_GLOBAL_MEM_SIZE);
  device.maxAllocation = ask<cl_ulong>(handle, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  // Larger buffers would need a flag of Intel's own, and every program a build option.
  if (device.isGpu && contains(device.vendor, "Intel"))
    device.maxAllocation = std::min<size_t>(device.maxAllocation, (size_t{4} << 30) - 8192);
  device.localMemory = ask<cl_ulong>(handle, CL_DEVICE_LOCAL_MEM_SIZE);
  device.maxGroupSize = ask<size_t>(handle, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  device.alignment = std::max<size_t>(ask<cl_uint>(handle, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1);  // in bits
  if (device.isGpu && imitatedGroupSize() > 0) imitateSmallGpu(device, imitatedGroupSize());
  return device;
}

// Calls one of the clGet...IDs functions, which returns the status `none` for an empty list.
template <class Id>
std::vector<Id> idsFrom(const char* call, cl_int none, auto function, auto... args) {
  cl_uint count = 0;
  const cl_int status = function(args..., 0, nullptr, &count);
  if (status == none) return {};
  check(status, call);
  std::vector<Id> ids(count);
  if (count > 0) check(function(args..., count, ids.data(), nullptr), call);
  return ids;
}

template <class Step>
void tolerate(Logger& logger, Step step) {
  try {
    step();
  } catch (const Error& error) {
    logger.write(error.what());
  }
}

}  // namespace

std::string DeviceInfo::title() const {
  return fmt::format("{} from {} (OpenCL {})", name, vendor, typeName());
}

DeviceList listDevices(DeviceType type, Logger& logger) {
  requireDriversAlive();
  // Drivers start up in these calls, and not all of them expect two threads to do that at once.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const DriverStart start;
  const cl_device_type gpus = CL_DEVICE_TYPE_GPU | (imitatedGroupSize() > 0 ? CL_DEVICE_TYPE_CPU : 0);
  const cl_device_type mask = type == DeviceType::Gpu ? gpus : CL_DEVICE_TYPE_CPU;
  DeviceList list;
  tolerate(logger, [&] {
    for (cl_platform_id platform :
         idsFrom<cl_platform_id>("clGetPlatformIDs", CL_PLATFORM_NOT_FOUND_KHR, clGetPlatformIDs)) {
      list.hasPlatform = true;
      tolerate(logger, [&] {
        for (cl_device_id handle :
             idsFrom<cl_device_id>("clGetDeviceIDs", CL_DEVICE_NOT_FOUND, clGetDeviceIDs, platform, mask)) {
          tolerate(logger, [&] {
            list.devices.push_back(inspect(platform, handle, type));
            list.devices.back().id = static_cast<int>(list.devices.size()) - 1;
          });
        }
      });
    }
  });
  return list;
}

}  // namespace warpix::opencl
