#pragma once

#include "Common/Compute/Launch.h"

namespace warpix {

// The kernels that are not specialised share one program, because every build has a fixed cost.
inline opencl::Kernel featureKernel(opencl::Queue& queue, const char* name) {
  return kernelOf(queue, {.files = {"Components/Features/Cells.cl", "Components/Features/Distances.cl"}},
                  name);
}

// For kernels that give each task a team of up to `lanes` work-items in one group. A CPU has teams of one.
struct Teams {
  static constexpr size_t largestGroup = 256;

  Teams(const opencl::Queue& queue, const opencl::Kernel& kernel, size_t wantedLanes)
      : group(groupSizeFor(kernel, largestGroup)),
        lanes(queue.device().isGpu ? static_cast<int>(std::min(std::bit_ceil(wantedLanes), group)) : 1) {}

  void launch(opencl::Queue& queue, const opencl::Kernel& kernel, int64_t tasks) const {
    queue.launch(kernel, {static_cast<size_t>(tasks * lanes)}, {group});
  }

  size_t group;
  int lanes;
};

}  // namespace warpix
