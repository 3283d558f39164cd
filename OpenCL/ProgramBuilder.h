#pragma once

#include "OpenCL/DeviceInfo.h"
#include "OpenCL/Handle.h"
#include "OpenCL/ProgramCache.h"
#include "OpenCL/ProgramSource.h"

namespace warpix::opencl {

// Devices that are equal in this take each other's binaries.
std::string compilerOf(const DeviceInfo& device);

// A program as one device compiles it.
struct DeviceProgram {
  DeviceProgram(const DeviceInfo& device, ProgramSource source);

  std::string text;
  std::string label;  // for the log
  std::string key;    // in the cache
};

struct CompiledProgram {
  std::string binary;  // empty if there is none
  std::string buildLog;
};

// Both throw an Error that has the build log. This one takes `binary` if it is not empty, else the cache's,
// else it compiles the program and stores it there.
Handle<cl_program> buildProgram(cl_context context, const DeviceInfo& device, const DeviceProgram& program,
                                const std::string& binary, const ProgramCache& cache, Logger& logger);
CompiledProgram compileToBinary(cl_context context, const DeviceInfo& device, const std::string& text);

// Never cached: it may include files, and a binary forgets what its kernels' parameters are.
Handle<cl_program> buildUsersProgram(cl_context context, const DeviceInfo& device, const std::string& text,
                                     const std::string& options, const std::string& name);

}  // namespace warpix::opencl
