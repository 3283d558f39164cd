#include "Components/Registrations/JobNeeds.h"

#include "Common/Base/MemoryLimits.h"

namespace warpix {
namespace {

size_t expectedBytes(const Inputs& inputs, size_t bytesPerVoxel) {
  size_t bytes = 0;
  for (const SideInputs* side : {&inputs.fixed, &inputs.moving}) {
    for (const Source& image : side->images)
      bytes += image.info().byteCount() + bytesPerVoxel * image.info().geometry.voxelCount();
  }
  return bytes;
}

}  // namespace

// A device keeps the levels of both pyramids, and the planes of a dense metric.
size_t expectedDeviceBytes(const Inputs& inputs) { return expectedBytes(inputs, 48); }

// The host keeps copies in float, and natively a level of each pyramid.
opencl::MemoryGate::Pass awaitHostMemory(const Inputs& inputs) {
  static auto& gate = *new opencl::MemoryGate;  // a job may still be running at exit
  return {gate, expectedBytes(inputs, 16), [] { return availableHostMemory(); }};
}

}  // namespace warpix
