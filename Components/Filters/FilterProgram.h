#pragma once

#include "OpenCL/ProgramSource.h"

namespace warpix {

// The filters share one program, because every build has a fixed cost.
inline opencl::ProgramSource filterProgram() {
  return {{"Components/Filters/Conversion.cl", "Components/Filters/Convolution.cl",
           "Components/Filters/Downsampling.cl", "Components/Filters/Statistics.cl"}};
}

}  // namespace warpix
