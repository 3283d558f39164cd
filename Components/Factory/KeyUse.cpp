#include "Components/Factory/KeyUse.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include <span>

#include "Components/Factory/Catalogue.h"
#include "Components/Factory/KnownKeys.h"

namespace warpix {
namespace {

// A default that other keys override, or that takes words to say.
struct Dependent {
  std::string_view key, overriddenBy, inWords{};
};

constexpr std::array dependents{
    Dependent{"FinalGridSpacingInPhysicalUnits", "FinalGridSpacingInVoxels"},
    Dependent{"MaximumStepLengthRatio", "MaximumStepLength"},
    Dependent{"NumberOfHistogramBins", "NumberOfFixedHistogramBins NumberOfMovingHistogramBins"},
    Dependent{"ErodeMask", "ErodeFixedMask ErodeMovingMask"},
    Dependent{"UseAdaptiveStepSizes", "UseCruzAcceleration"},
    Dependent{"UseZeroAverageDisplacementConstraint", "SubtractMean"},
    Dependent{"ImagePyramidSchedule", "FixedImagePyramidSchedule MovingImagePyramidSchedule", "halving to 1"},
    Dependent{"GridSpacingSchedule", "", "halving to 1"},
    Dependent{"Metric0Weight", "", "1 / the number of metrics"},
};

// Further ways to say the same, of which a stage heeds one.
constexpr std::array rivals{
    Dependent{"FinalGridSpacingInVoxels", "FinalGridSpacingInPhysicalUnits"},
    Dependent{"Scales", "AutomaticScalesEstimation"},
    Dependent{"ImagePyramidSchedule", "FixedImagePyramidRescaleSchedule MovingImagePyramidRescaleSchedule"},
    Dependent{"ImagePyramidRescaleSchedule",
              "FixedImagePyramidRescaleSchedule MovingImagePyramidRescaleSchedule"},
    Dependent{"ImagePyramidSmoothingSchedule",
              "FixedImagePyramidSmoothingSchedule MovingImagePyramidSmoothingSchedule"},
};

// The kinds' own keys, and those of the chosen components.
std::vector<ListedKey> keysThatApply(const ParameterMap& keys) {
  std::vector<ListedKey> applying;
  for (const KindInfo& kind : catalogue()) {
    KeyList list = fmt::format("{}={} {}", kind.key, kind.fallback, kind.sharedKeys);
    for (const ComponentInfo& component : chosenComponents(keys, kind))
      list.append(" ").append(component.keys);
    std::ranges::copy(keysIn(list), std::back_inserter(applying));
  }
  return applying;
}

}  // namespace

bool appliesTo(const ParameterMap& keys, const std::string& key) {
  return std::ranges::count(keysThatApply(keys), listedFormOf(key), &ListedKey::name) > 0;
}

std::vector<std::string> rivalsOf(const std::string& key) {
  std::vector<std::string> found;
  for (const auto list : {std::span<const Dependent>(dependents), std::span<const Dependent>(rivals)}) {
    const auto own = std::ranges::find(list, key, &Dependent::key);
    if (own != list.end())
      std::ranges::transform(keysIn(own->overriddenBy), std::back_inserter(found), &ListedKey::name);
  }
  return found;
}

std::vector<std::string> unknownKeysOf(const ParameterMap& keys) {
  std::vector<std::string> unknown;
  for (const std::string& key : keys.unreadKeys()) {
    if (isKnownKey(key)) continue;
    const std::string nearest = nearestKnownKey(key);
    unknown.push_back(nearest.empty() ? key : fmt::format("{} (nearest: {})", key, nearest));
  }
  return unknown;
}

std::vector<std::string> unusedKeysOf(const ParameterMap& keys) {
  // The job reads these, and not the stage.
  for (const char* key : {"UseDirectionCosines", "OpenCLDeviceType", "OpenCLDeviceID", "PrintErrorMessages"})
    keys.has(key);
  std::vector<std::string> unused = keys.unreadKeys();
  std::erase_if(unused, [](const std::string& key) { return !isKnownKey(key); });
  return unused;
}

std::vector<std::string> defaultsOf(const ParameterMap& keys) {
  const std::vector<std::string> asked = keys.requestedKeys();
  std::set<std::string> settled;
  for (const std::string& key : asked) {
    if (keys.has(key)) settled.insert(listedFormOf(key));
  }
  std::vector<std::string> defaults;
  for (auto [name, fallback] : keysThatApply(keys)) {
    const auto dependent = std::ranges::find(dependents, name, &Dependent::key);
    if (dependent != dependents.end()) {
      const std::vector<ListedKey> others = keysIn(dependent->overriddenBy);
      const auto isGiven = [&](const ListedKey& other) { return keys.has(other.name); };
      if (!others.empty() && std::ranges::all_of(others, isGiven)) continue;
      if (fallback.empty()) fallback = dependent->inWords;
    }
    if (fallback.empty() || std::ranges::count(asked, name) == 0 || !settled.insert(name).second) continue;
    defaults.push_back(fmt::format("{} {}", name, fallback));
  }
  return defaults;
}

}  // namespace warpix
