#pragma once

#include "Components/Pyramids/ImageStores.h"
#include "Components/Registrations/StagePlan.h"

namespace warpix {

// The device memory that a level's images and masks take, in bytes.
struct LevelNeeds {
  size_t toIterate = 0;  // if its pyramid images come from the host, or in slabs
  size_t toMake = 0;     // if they are made there too, from whole originals; less those that are there
  size_t largestLevel = 0, largestOriginal = 0;  // buffers of floats

  bool allowIterating(const Backend& device) const {
    return toIterate <= device.availableMemory() && largestLevel <= device.largestBuffer();
  }
  bool allowMaking(const Backend& device) const {
    return toMake <= device.availableMemory() && largestOriginal <= device.largestBuffer();
  }
  // Why it does not allow iterating, and why the CPU is the better way.
  std::string shortageOn(const Backend& device) const;
};

// Nothing for a level with a dense metric, whose own planes count for more.
LevelNeeds needsOf(const StagePlan& plan, int level, const StageInputs& inputs, const ImageStores& images,
                   const Backend& device);

}  // namespace warpix
