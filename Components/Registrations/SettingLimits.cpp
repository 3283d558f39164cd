#include "Components/Registrations/SettingLimits.h"

#include <algorithm>
#include <cmath>

#include "Common/Base/MemoryNeed.h"
#include "Common/Base/Words.h"
#include "Components/Factory/KnownKeys.h"

namespace warpix {
namespace {

constexpr double largestNumber = 1e30;
constexpr int mostIterations = 10'000'000;
constexpr double bytesPerIteration = 250;  // its row, in the table and on the way to the log
constexpr double mostRepeats = 10'000;
constexpr double mostSamples = 20e6, mostSamplesPerVoxel = 4;

// A huge scale holds a parameter still, and a huge region is cut to the image.
bool takesAnyNumber(std::string_view key) {
  return key.ends_with("Name") || key == "DefaultPixelValue" || key == "Scales" || key == "SampleRegionSize";
}

double limitOf(std::string_view key, const Geometry& fixed) {
  if (key == "NumberOfSpatialSamples")
    return std::max(mostSamples, mostSamplesPerVoxel * static_cast<double>(fixed.voxelCount()));
  if (key == "NumberOfGradientMeasurements" || key == "MaximumNumberOfSamplingAttempts") return mostRepeats;
  return largestNumber;
}

void checkNumbers(const ParameterMap& keys, const Geometry& fixed) {
  for (const std::string& key : keys.requestedKeys()) {
    const std::string listed = listedFormOf(key);
    if (takesAnyNumber(listed)) continue;
    const double limit = limitOf(listed, fixed);
    for (const std::string& word : keys.list<std::string>(key)) {
      const double value = numberIn(word).value_or(0);
      if (!std::isfinite(value)) keys.reject(key, "must be a finite number. Remove it to get the default.");
      if (std::abs(value) > limit)
        keys.reject(
            key, fmt::format("is beyond the limit of {}. Lower it, or remove it to get the default.", limit));
    }
  }
}

// To an optimizer that stops by itself, a huge count means "until then".
void checkIterations(const Optimizer& optimizer, const ComponentKeys& keys) {
  if (optimizer.stopsByItself) return;
  const std::optional<std::string> shortage = optimizer.iterations > mostIterations
                                                  ? fmt::format("may have {} rows", mostIterations)
                                                  : memoryShortage(bytesPerIteration * optimizer.iterations);
  if (!shortage) return;
  keys.reject("MaximumNumberOfIterations",
              fmt::format("is too many: this optimizer takes every step, and their table {}. Some hundreds "
                          "or thousands are usual.",
                          *shortage));
}

}  // namespace

void checkSettingLimits(const StagePlan& plan, const Geometry& fixed) {
  checkNumbers(plan.keys, fixed);
  for (const LevelPlan& level : plan.levels)
    checkIterations(level.optimizer, {plan.keys, fixed, fixed, "Optimizer0"});
}

}  // namespace warpix
