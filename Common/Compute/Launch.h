#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "Common/Base/Phases.h"
#include "OpenCL/Queue.h"

namespace warpix {

// The first kernel of a program waits for it to be compiled or loaded.
inline opencl::Kernel kernelOf(opencl::Queue& queue, const opencl::ProgramSource& program, const char* name) {
  const InPhase phase(Phase::StartUp);
  return queue.kernel(program, name);
}

// The largest power of two, up to `wanted`, that the kernel can run as one group.
inline size_t groupSizeFor(const opencl::Kernel& kernel, size_t wanted) {
  return std::bit_floor(std::min(wanted, kernel.maxGroupSize()));
}

// For kernels whose work-items are independent and guard against the rounded-up count.
inline void launchItems(opencl::Queue& queue, const opencl::Kernel& kernel, int64_t items) {
  queue.launch(kernel, {static_cast<size_t>(items)}, {groupSizeFor(kernel, 128)});
}

// For kernels that stride over their work in groups of up to 128, and reduce within each.
inline void launchGroups(opencl::Queue& queue, const opencl::Kernel& kernel, int64_t groups) {
  launchItems(queue, kernel, groups * static_cast<int64_t>(groupSizeFor(kernel, 128)));
}

}  // namespace warpix
