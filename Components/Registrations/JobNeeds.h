#pragma once

// What a job may come to need, which tells how many can run side by side.

#include "Components/Registrations/Inputs.h"
#include "OpenCL/MemoryGate.h"

namespace warpix {

// What a dense level takes for each fixed voxel, on its back end: both images, the metric's planes and the
// nodes.
constexpr size_t bytesPerDenseVoxel = 110;

size_t expectedDeviceBytes(const Inputs& inputs);

// Waits while the process's other jobs leave too little.
opencl::MemoryGate::Pass awaitHostMemory(const Inputs& inputs);

}  // namespace warpix
