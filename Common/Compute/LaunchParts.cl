// A kernel that is launched withWork() may run in parts (OpenCL/LaunchLimit.h). Of the built-in functions
// only get_global_id() and the local ones then speak of the whole launch.

#pragma once

#include "Common/Compute/CompatMath.h"

// In place of get_group_id().
WX_INLINE uint groupNumber(uint axis) {
  const size_t before = get_global_offset(axis);
  return get_group_id(axis) + (before == 0 ? 0 : before / get_local_size(axis));
}
