#pragma once

#include "Common/Compute/Launch.h"

namespace warpix {

// The filters share one program, because every build has a fixed cost.
inline opencl::Kernel filterKernel(opencl::Queue& queue, const char* name) {
  return kernelOf(queue,
                  {.files = {"Components/Filters/Conversion.cl", "Components/Filters/Convolution.cl",
                             "Components/Filters/Downsampling.cl", "Components/Filters/Statistics.cl"}},
                  name);
}

}  // namespace warpix
