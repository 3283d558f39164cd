#pragma once

// NVIDIA's binaries are only half compiled, and its driver keeps the other half in a cache of its own. It
// must be able to write there even to read, and without that cache it takes seconds just to open a device.

#include "OpenCL/ProgramCache.h"

namespace warpix::opencl {

// Where a folder of programs has its copy of the driver's cache.
inline std::filesystem::path driverCacheIn(const std::filesystem::path& folder) { return folder / "nvidia"; }

// Whether anybody may write to it.
bool isOpenToAll(const std::filesystem::path& path);

// Before the drivers start. Moves the driver's cache into ours if its usual place cannot be written, and
// fills an empty one from the shared cache.
void provideDriverCache(const ProgramCache& cache);

}  // namespace warpix::opencl
