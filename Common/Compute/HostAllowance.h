#pragma once

#include <algorithm>
#include <cstdint>

#include "Common/Base/MemoryLimits.h"
#include "Common/Compute/DeviceControls.h"

namespace warpix {

// The bytes that work outside a job's back ends may plan with. Throws Error for a malformed memory cap.
inline size_t hostAllowance() {
  return std::min(DeviceControls({}).hostMemory.value_or(SIZE_MAX), availableHostMemory());
}

}  // namespace warpix
