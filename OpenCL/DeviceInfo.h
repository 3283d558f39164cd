#pragma once

#include <CL/cl.h>

#include <string>
#include <vector>

#include "OpenCL/LaunchLimit.h"

namespace warpix::opencl {

class Logger;

enum class DeviceType { Gpu, Cpu };

struct DeviceInfo {
  cl_platform_id platformHandle = nullptr;
  cl_device_id handle = nullptr;
  int id = 0;  // counts the devices of its type over all platforms
  std::string name, vendor, platform, driver;
  bool isGpu = false;
  bool hasDouble = false;
  bool hasInt64Atomics = false;
  int computeUnits = 0;
  double flops = 0;  // an estimate, good for ranking
  size_t globalMemory = 0;
  size_t maxAllocation = 0;
  size_t localMemory = 0;
  size_t maxGroupSize = 0;
  size_t alignment = 1;  // of buffers, in bytes
  LaunchLimit launchLimit{};

  const char* typeName() const { return isGpu ? "GPU" : "CPU"; }
  // Such as "NVIDIA H100 from NVIDIA Corporation (OpenCL GPU)".
  std::string title() const;
};

struct DeviceList {
  bool hasPlatform = false;
  std::vector<DeviceInfo> devices;  // in the order of their IDs
};

// A broken driver is noted in the log and passed over, so that it does not hide the others.
// WARPIX_HIDE_FEATURES=fp64,int64-atomics imitates devices that lack those features. Under
// WARPIX_IMITATE_GPU=N CPUs count as GPUs too, and every GPU has 32 KB of local memory, groups of N and very
// short launches.
DeviceList listDevices(DeviceType type, Logger& logger);

}  // namespace warpix::opencl
