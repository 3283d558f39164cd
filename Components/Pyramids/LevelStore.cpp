#include "Components/Pyramids/LevelStore.h"

#include <algorithm>

namespace warpix {

Volume LevelStore::level(const std::vector<PyramidStep>& steps, Fractions fractions) {
  for (const Entry& entry : entries_) {
    if (entry.steps == steps && entry.fractions == fractions) return entry.volume;
  }
  Volume volume = toFloatVolume(backend_, original_, fractions);
  for (const PyramidStep& step : steps) {
    convolve(backend_, volume, step.blur, Border::Repeat);
    if (product(step.shrink) > 1) volume = downsample(backend_, volume, step.shrink, step.thinning);
    if (fractions == Fractions::Drop) volume = toFloatVolume(backend_, volume, fractions);
  }
  entries_.push_back({steps, fractions, volume});
  return volume;
}

void LevelStore::trim(bool keepsAny) {
  // A device smooths again in a moment, and host memory is the user's to keep.
  const size_t budget = keepsAny ? std::min(size_t{128} << 20, backend_.availableMemory() / 8) : 0;
  size_t used = 0;
  for (Entry& entry : entries_) {
    used += entry.volume.pixels.size();
    entry.isKept = entry.isKept || used <= budget;
  }
  std::erase_if(entries_, [](const Entry& entry) { return !entry.isKept; });
}

}  // namespace warpix
