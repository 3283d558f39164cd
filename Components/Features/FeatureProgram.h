#pragma once

#include "Common/Compute/Launch.h"

namespace warpix {

// The kernels that are not specialised share one program, because every build has a fixed cost.
inline opencl::ProgramSource featureProgram() {
  return {{"Components/Features/Cells.cl", "Components/Features/Distances.cl"}};
}

// For kernels that give each task a team of work-items in one group. A CPU has teams of one.
void launchTeams(Backend& backend, auto& kernel, int64_t tasks, size_t wantedLanes) {
  const size_t most = backend.queue()->device().isGpu ? kernel.groupSize(math::MaxWideGroup) : 1;
  const auto lanes = static_cast<int>(std::min(std::bit_ceil(wantedLanes), most));
  kernel.set("lanes"_arg = lanes).launchItems(tasks * lanes, math::MaxWideGroup);
}

}  // namespace warpix
