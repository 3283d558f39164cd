#include "Components/Metrics/ForeseenSamples.h"

#include <algorithm>

#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

constexpr int64_t mostValues = 1 << 19, fewestSets = 8;
constexpr int64_t samplesPerPlace = 64;

// Samples are then drawn twice. That pays if the image exceeds a core's cache, and a line serves several of
// them, which it does not if each set keeps to a small box of its own.
bool pays(const BlockContext& context, const math::SampleSet& set, int64_t sets) {
  constexpr double cachedVoxels = 1 << 18, mostVoxelsPerSample = 24;
  double voxels = 1;
  for (int axis = 0; axis < context.setup.dimension; ++axis) voxels *= set.extent[axis];
  return followsPath(context, set) && sets >= fewestSets && voxels > cachedVoxels &&
         voxels >= static_cast<double>(context.setup.fixed.size()) / sizeof(float) / 4 &&
         voxels < mostVoxelsPerSample * static_cast<double>(sets * set.count);
}

}  // namespace

void ForeseenSamples::expect(int count, const std::function<math::SampleSet(int)>& setAt) {
  sets_.clear();
  for (int i = 0; i < count; ++i) sets_.push_back(setAt(i));
  next_ = endRead_ = 0;
}

const float* ForeseenSamples::fixedValuesOf(const BlockContext& context, const math::SampleSet& set) {
  if (next_ == std::ssize(sets_) || !std::ranges::equal(set.keys, sets_[next_].keys) ||
      set.count != sets_[next_].count)
    return nullptr;
  const int64_t number = next_++, stride = roundUp(set.count, samplesPerPlace);
  if (number >= endRead_) {
    const int64_t sets = std::min(std::ssize(sets_) - number, mostValues / stride);
    if (!pays(context, set, sets)) return nullptr;
    firstRead_ = number;
    endRead_ = number + sets;
    values_.resize(sets * stride);
    parallelFor(stride / samplesPerPlace, 1, [&](int64_t begin, int64_t end) {
      for (int64_t first = begin * samplesPerPlace; first < end * samplesPerPlace; first += samplesPerPlace) {
        for (int64_t i = 0; i < sets; ++i) {
          readFixedValues(
              context, sets_[number + i], first,
              std::span(values_).subspan(i * stride + first, std::min(samplesPerPlace, set.count - first)));
        }
      }
    });
  }
  return &values_[(number - firstRead_) * stride];
}

}  // namespace warpix
