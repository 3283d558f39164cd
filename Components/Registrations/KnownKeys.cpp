#include "Components/Registrations/KnownKeys.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "Common/NearestNames.h"
#include "Common/Words.h"
#include "Components/Catalogue.h"

namespace warpix {
namespace {

// These change no result in elastix either.
constexpr std::string_view inertKeys =
    "UseFastAndLowMemoryVersion UseMultiThreadingForMetrics ComputePyramidImagesPerResolution MaxBandCovSize "
    "NumberOfBandStructureSamples MaximumDisplacementEstimationMethod SubtractMean ShowProgressPercentage "
    "DefaultOutputPrecision UseBinaryFormatForTransformationParameters ";

const std::vector<std::string>& knownKeys() {
  static const std::vector<std::string> keys = [] {
    std::vector<std::string> all;
    const auto add = [&](std::string_view list) {
      Words words(list);
      for (auto word = words.next(); !word.empty(); word = words.next())
        all.emplace_back(word.substr(0, word.find('=')));
    };
    add(inertKeys);
    for (const KindInfo& kind : catalogue()) {
      add(kind.key);
      add(kind.sharedKeys);
      for (const ComponentInfo& component : kind.components) add(component.keys);
    }
    return all;
  }();
  return keys;
}

bool isListed(const std::string& key) { return std::ranges::count(knownKeys(), key) > 0; }

}  // namespace

bool isKnownKey(const std::string& key) {
  if (isListed(key)) return true;
  const size_t number = key.find_first_of("0123456789"), rest = key.find_first_not_of("0123456789", number);
  const std::string stem = key.substr(0, number);
  if (rest == std::string::npos) return stem == "ErodeFixedMask" || stem == "ErodeMovingMask";
  // A component's label, such as "Metric1", may stand before a key.
  return isListed(stem + "0" + key.substr(rest)) || (isListed(stem) && isListed(key.substr(rest)));
}

void warnOfUnknownKeys(const ParameterMap& keys, Log& log) {
  for (const std::string& key : keys.unreadKeys()) {
    if (isKnownKey(key)) continue;
    const std::vector<std::string> nearest = nearestNames(key, knownKeys(), 1);
    log.warning(fmt::format("{}: warpix does not know the key {}, so it has no effect.{}", keys.source(), key,
                            nearest.empty() ? "" : fmt::format(" The nearest known key is {}.", nearest[0])));
  }
}

}  // namespace warpix
