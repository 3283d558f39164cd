#include "Components/Factory/RetiredNames.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "Components/Factory/Catalogue.h"

namespace warpix {
namespace {

struct Retired {
  std::string_view key, name, successor;
  bool addsRigidityPenalty = false;

  std::string replacement() const {
    return fmt::format(
        "{}{}", successor,
        addsRigidityPenalty ? " and TransformRigidityPenalty, weighted by RigidityPenaltyWeight" : "");
  }
};

constexpr std::array retired{
    Retired{"Metric", "MattesMutualInformation", "AdvancedMattesMutualInformation"},
    Retired{"Metric", "MattesMutualInformationWithRigidityPenalty", "AdvancedMattesMutualInformation", true},
    Retired{"Resampler", "CUDAResampler", "DefaultResampler"},
};

std::string weightKey(size_t metric) { return fmt::format("Metric{}Weight", metric); }

// The penalty comes last, so that the other metrics keep their numbers, and their weights too.
void addRigidityPenalty(ParameterMap& keys, size_t owner) {
  constexpr auto several = "MultiMetricMultiResolutionRegistration";
  std::vector<std::string> metrics = keys.list<std::string>("Metric");
  if (chosenName(keys, "Registration") == "MultiResolutionRegistration") {
    keys.set("Registration", several);
    keys.set(weightKey(owner), 1);
    keys.erase("UseRelativeWeights");
  }
  for (size_t i = 0; i < metrics.size(); ++i) {
    if (!keys.has(weightKey(i))) keys.set(weightKey(i), 1 / static_cast<double>(metrics.size()));
  }
  std::vector<double> weights(
      std::max({size_t{1}, keys.count(weightKey(owner)), keys.count("RigidityPenaltyWeight")}));
  for (size_t level = 0; level < weights.size(); ++level) {
    weights[level] = keys.perLevel("", weightKey(owner), level, 1.0) *
                     keys.perLevel("", "RigidityPenaltyWeight", level, 1.0);
  }
  keys.set(weightKey(metrics.size()), weights);
  metrics.emplace_back("TransformRigidityPenalty");
  keys.set("Metric", metrics);

  // Files that switch an image off keep a placeholder for its name.
  for (const char* side : {"Fixed", "Moving"}) {
    if (!keys.get(fmt::format("Use{}RigidityImage", side), true))
      keys.erase(fmt::format("{}RigidityImageName", side));
  }
}

}  // namespace

void replaceRetiredNames(ParameterMap& keys, Log& log) {
  for (const Retired& old : retired) {
    for (size_t position = 0; position < keys.count(old.key); ++position) {
      std::vector<std::string> names = keys.list<std::string>(old.key);
      if (names[position] != old.name) continue;
      names[position] = old.successor;
      keys.set(old.key, names);
      if (old.addsRigidityPenalty) addRigidityPenalty(keys, position);
      log.warning("{}: {} is a retired name. It runs as {}.", keys.source(), old.name, old.replacement());
    }
  }
}

std::vector<std::pair<std::string, std::string>> retiredNames() {
  std::vector<std::pair<std::string, std::string>> names;
  names.reserve(retired.size());
  for (const Retired& old : retired) names.emplace_back(old.name, old.replacement());
  return names;
}

}  // namespace warpix
