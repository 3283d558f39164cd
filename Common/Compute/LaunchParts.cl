// A kernel that is launched withWork() may run in parts (OpenCL/LaunchLimit.h). Of the built-in functions
// only get_global_id() and the local ones then speak of the whole launch.

#pragma once

#include "Common/Compute/CompatMath.h"

// In place of get_group_id(). A branch or a 64-bit division here slows the filters by a tenth on a GPU.
WX_INLINE uint groupNumber(uint axis) {
  return (uint)get_group_id(axis) + (uint)get_global_offset(axis) / (uint)get_local_size(axis);
}
