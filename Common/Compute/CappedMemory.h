#pragma once

#include <algorithm>
#include <cstdint>

#include "Common/Base/MemoryLimits.h"
#include "Common/Compute/DeviceControls.h"

namespace warpix {

// What the process can still take of the host's memory, but no more than WARPIX_HOST_MEMORY.
inline size_t cappedHostMemory() {
  return std::min(availableHostMemory(), DeviceControls({}).hostMemory.value_or(SIZE_MAX));
}

// For choices that change a result, which must not follow what other processes hold.
inline size_t steadyHostMemory() {
  return DeviceControls({}).hostMemory.value_or(installedHostMemory() / 3 * 2);
}
inline size_t steadyMemory() {
  return std::min(steadyHostMemory(), DeviceControls({}).deviceMemory.value_or(SIZE_MAX));
}

}  // namespace warpix
