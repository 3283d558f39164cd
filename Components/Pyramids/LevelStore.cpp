#include "Components/Pyramids/LevelStore.h"

#include <algorithm>

#include "Common/Base/Parallel.h"
#include "Components/Pyramids/Slabs.h"
#include "OpenCL/Queue.h"

namespace warpix {
namespace {

Volume blurred(Backend& backend, const Volume& volume, const SeparableTaps& taps, Backend* helper) {
  if (helper != nullptr && isDeviceOfHelpToBlur() && !std::ranges::all_of(taps, &Taps::empty)) {
    const auto blur = [&](const Volume& slab) { return convolved(*helper, slab, taps, Border::Repeat); };
    if (const auto result = filteredInSlabs(*helper, backend, volume, taps, blur)) return *result;
  }
  return convolved(backend, volume, taps, Border::Repeat);
}

Volume levelOf(Backend& backend, const Volume& original, const std::vector<PyramidStep>& steps,
               Fractions fractions, Backend* helper = nullptr) {
  const bool dropsNow = fractions == Fractions::Drop && !isInteger(original.pixelType);
  Volume volume = steps.empty() || dropsNow ? toFloatVolume(backend, original, fractions) : original;
  for (const PyramidStep& step : steps) {
    volume = blurred(backend, volume, step.blur, helper);
    if (product(step.shrink) > 1) volume = downsample(backend, volume, step.shrink, step.thinning);
    if (fractions == Fractions::Drop) volume = toFloatVolume(backend, volume, Fractions::DropAfterFilter);
  }
  return volume;
}

}  // namespace

// More threads blur quicker than floats come back from a GPU.
bool isDeviceOfHelpToBlur() { return threadCount() <= 6; }

Index sizeAfter(const std::vector<PyramidStep>& steps, Index size) {
  for (const PyramidStep& step : steps) {
    for (int axis = 0; axis < maxAxes; ++axis)
      size[axis] = std::max<int64_t>(size[axis] / step.shrink[axis], 1);
  }
  return size;
}

Volume LevelStore::level(const std::vector<PyramidStep>& steps, Fractions fractions, Backend* helper) {
  for (const Entry& entry : entries_) {
    if (entry.steps == steps && entry.fractions == fractions) return entry.volume;
  }
  entries_.push_back({steps, fractions, levelOf(backend_, original_, steps, fractions, helper)});
  return entries_.back().volume;
}

std::optional<Volume> LevelStore::levelInSlabs(Backend& device, const std::vector<PyramidStep>& steps,
                                               Fractions fractions) const {
  if (steps.size() > 1 || (!steps.empty() && product(steps[0].shrink) > 1)) return std::nullopt;
  return filteredInSlabs(device, device, original_, steps.empty() ? SeparableTaps{} : steps[0].blur,
                         [&](const Volume& slab) { return levelOf(device, slab, steps, fractions); });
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
