#include "Components/Pyramids/LevelStore.h"

#include <algorithm>

#include "OpenCL/Queue.h"

namespace warpix {

Volume LevelStore::level(const std::vector<PyramidStep>& steps, Fractions fractions) {
  for (const Entry& entry : entries_) {
    if (entry.steps == steps && entry.fractions == fractions) return entry.volume;
  }
  const bool dropsNow = fractions == Fractions::Drop && !isInteger(original_.pixelType);
  Volume volume = steps.empty() || dropsNow ? toFloatVolume(backend_, original_, fractions) : original_;
  for (const PyramidStep& step : steps) {
    volume = convolved(backend_, volume, step.blur, Border::Repeat);
    if (product(step.shrink) > 1) volume = downsample(backend_, volume, step.shrink, step.thinning);
    if (fractions == Fractions::Drop) volume = toFloatVolume(backend_, volume, fractions);
  }
  entries_.push_back({steps, fractions, volume});
  return volume;
}

void LevelStore::trim(bool keepsAny) {
  // Host memory is the user's to keep, and other jobs may share a GPU.
  const bool isGpu = backend_.queue() != nullptr && backend_.queue()->device().isGpu;
  const size_t available = backend_.availableMemory();
  const size_t budget =
      keepsAny ? std::max(std::min(size_t{128} << 20, available / 8), isGpu ? available / 32 : 0) : 0;
  size_t used = 0;
  for (Entry& entry : entries_) {
    used += entry.volume.pixels.size();
    entry.isKept = entry.isKept || used <= budget;
  }
  std::erase_if(entries_, [](const Entry& entry) { return !entry.isKept; });
}

}  // namespace warpix
