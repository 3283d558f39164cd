#include "Jobs/Register/FileFlags.h"

#include <algorithm>
#include <array>
#include <set>

#include "Components/Factory/KeyUse.h"

namespace warpix {
namespace {

constexpr std::string_view meshStem = "-fmesh";  // with a letter for the mesh, and the number of its metric

struct KeyOfFlag {
  std::string_view flag;
  const char* key;
};

constexpr std::array plainFlags{
    KeyOfFlag{"-labels", "MultiBSplineTransformWithNormalLabels"},
    KeyOfFlag{"-mean", "ShapeMeanFileName"},
    KeyOfFlag{"-covariance", "ShapeCovarianceFileName"},
    KeyOfFlag{"-evectors", "ShapeEigenvectorsFileName"},
    KeyOfFlag{"-evalues", "ShapeEigenvaluesFileName"},
};

// As in elastix, the first gap in the letters ends a metric's meshes.
void applyMeshFlags(const FileFlags& flags, ParameterMap& keys, std::set<std::string>& used) {
  const std::vector<std::string> metrics = keys.list<std::string>("Metric");
  for (size_t number = 0; number < metrics.size(); ++number) {
    ParameterMap alone;
    alone.set("Metric", metrics[number]);
    std::vector<std::string> files;
    for (char letter = 'A'; letter <= 'Z'; ++letter) {
      const auto given = flags.find(fmt::format("{}{}{}", meshStem, letter, number));
      if (given == flags.end() || !appliesTo(alone, "FixedMeshFileName")) break;
      files.push_back(given->second);
      used.insert(given->first);
    }
    if (!files.empty()) keys.set(fmt::format("Metric{}FixedMeshFileName", number), files);
  }
}

}  // namespace

bool isFileFlag(std::string_view flag) {
  return flag.starts_with(meshStem) || std::ranges::count(plainFlags, flag, &KeyOfFlag::flag) > 0;
}

void applyFileFlags(const FileFlags& flags, std::span<ParameterMap> stages, Log& log) {
  if (flags.empty()) return;
  std::set<std::string> used;
  for (ParameterMap& keys : stages) {
    applyMeshFlags(flags, keys, used);
    for (const auto& [flag, key] : plainFlags) {
      const auto given = flags.find(std::string(flag));
      if (given == flags.end() || !appliesTo(keys, key)) continue;
      keys.set(key, given->second);
      used.insert(given->first);
    }
  }
  for (const auto& [flag, file] : flags) {
    if (used.contains(flag)) continue;
    log.warning(
        R"("{} {}" has no effect, as no stage has a component that reads it.{})", flag, file,
        flag.starts_with(meshStem) ? " The meshes of metric 1 are -fmeshA1, -fmeshB1 and so on." : "");
  }
}

}  // namespace warpix
