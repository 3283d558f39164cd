#pragma once

#include "OpenCL/DeviceInfo.h"
#include "OpenCL/Handle.h"
#include "OpenCL/ProgramCache.h"
#include "OpenCL/ProgramSource.h"

namespace warpix::opencl {

// Loads the program from the cache, or compiles it and stores it there. An Error has the build log.
Handle<cl_program> buildProgram(cl_context context, const DeviceInfo& device, ProgramSource source,
                                const ProgramCache& cache, Logger& logger);

// Never cached: it may include files, and a binary forgets what its kernels' parameters are.
Handle<cl_program> buildUsersProgram(cl_context context, const DeviceInfo& device, const std::string& text,
                                     const std::string& options, const std::string& name);

}  // namespace warpix::opencl
