#pragma once

#include "OpenCL/DeviceInfo.h"
#include "OpenCL/Handle.h"
#include "OpenCL/ProgramCache.h"
#include "OpenCL/ProgramSource.h"

namespace warpix::opencl {

// Loads the program from the cache, or compiles it and stores it there. An Error has the build log.
Handle<cl_program> buildProgram(cl_context context, const DeviceInfo& device, ProgramSource source,
                                const ProgramCache& cache, Logger& logger);

}  // namespace warpix::opencl
