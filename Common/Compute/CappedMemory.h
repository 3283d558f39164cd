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

}  // namespace warpix
