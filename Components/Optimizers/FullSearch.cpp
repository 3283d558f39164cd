// Tries every point of a grid of some parameters, and keeps the best.

#include <algorithm>
#include <cmath>
#include <map>

#include "Components/Optimizers/PoseDescent.h"

namespace warpix {
namespace {

struct SearchAxis {
  std::string column;
  double first, step;
  int64_t count;
};

// By the number of the parameter. The lowest runs fastest.
using SearchSpace = std::map<int64_t, SearchAxis>;

class FullSearchDescent final : public PoseDescent {
 public:
  FullSearchDescent(const LevelProblem& problem, SearchSpace space, int points)
      : PoseDescent(problem), space_(std::move(space)), points_(points) {}

 private:
  std::string iterate(int count) override {
    constexpr int mostAtOnce = 256;
    const int first = iteration();
    for (Cost& cost : costsAt(std::min(count, mostAtOnce), [&](int64_t i) { return poseAt(first + i); })) {
      const Trial trial{std::move(cost), poseAt(iteration())};
      if (iteration() == 0 || trial.value < here.value) here = trial;
      std::vector<std::string> cells;
      for (const auto& [parameter, axis] : space_) cells.push_back(cellOf(trial.pose[parameter]));
      log(trial, std::move(cells));
    }
    if (iteration() < points_) return "";
    requireUsable(here);
    return "The full range has been searched.";
  }

  Pose poseAt(int64_t point) const {
    Pose pose = order.start();
    for (const auto& [parameter, axis] : space_) {
      pose[parameter] = axis.first + axis.step * static_cast<double>(point % axis.count);
      point /= axis.count;
    }
    return pose;
  }

  SearchSpace space_;
  int points_;
};

SearchSpace readSpace(const ParameterMap& keys, const std::string& key) {
  constexpr size_t valuesPerAxis = 5;
  constexpr double mostPoints = 10'000'000;
  constexpr auto form = R"(a name, the parameter's number from 0, its first and last value and the step)";
  if (!keys.has(key)) keys.reject("Optimizer", R"(needs ({} "t_z" 5 -10 30 0.1): {}.)", key, form);
  if (keys.count(key) == 0 || keys.count(key) % valuesPerAxis != 0)
    keys.reject(key, "must have five values for each parameter: {}.", form);
  SearchSpace space;
  double points = 1;
  for (size_t at = 0; at < keys.count(key); at += valuesPerAxis) {
    std::string name = keys.find<std::string>(key, at).value_or("");
    std::ranges::replace_if(
        name, [](unsigned char letter) { return letter < ' '; }, ' ');
    const int64_t parameter = keys.find<int64_t>(key, at + 1).value_or(0);
    const auto number = [&](size_t i) { return keys.find<double>(key, at + i).value_or(0); };
    const double steps = (number(3) - number(2)) / number(4);
    if (!(steps >= 0) || number(4) == 0)
      keys.reject(key, "has a step for {} that never leads from its first value to its last.", name);
    points *= std::floor(steps) + 1;
    if (points > mostPoints)
      keys.reject(key, "has more than {} points. Take longer steps, or fewer parameters.", mostPoints);
    const SearchAxis axis{fmt::format("FS{}:{}:{}", at / valuesPerAxis, name, parameter), number(2),
                          number(4), static_cast<int64_t>(steps) + 1};
    if (!space.emplace(parameter, axis).second)
      keys.reject(key, "names parameter {} twice. Keep one of its ranges.", parameter);
  }
  return space;
}

}  // namespace

Optimizer fullSearch(const ComponentKeys& keys) {
  const std::string key = fmt::format("FullSearchSpace{}", keys.level);
  const SearchSpace space = readSpace(keys.map, key);
  Optimizer optimizer;
  optimizer.triesPoses = optimizer.takesStepsBack = optimizer.stopsByItself = true;
  optimizer.iterations = 1;
  for (const auto& [parameter, axis] : space) {
    optimizer.iterations *= static_cast<int>(axis.count);
    optimizer.columns.push_back(axis.column);
  }
  if (keys.first<bool>("WriteOptimizationSurfaceEachResolution")) {
    if (space.size() > 4)
      keys.reject("WriteOptimizationSurfaceEachResolution",
                  "can show at most 4 parameters. Set it to false.");
    Geometry& surface = optimizer.surface.emplace();
    surface.dimension = std::max(2, static_cast<int>(space.size()));
    std::ranges::transform(space, surface.size.begin(), [](const auto& entry) { return entry.second.count; });
  }
  optimizer.start = [space, key, keys = &keys.map,
                     points = optimizer.iterations](const LevelProblem& problem) {
    if (space.begin()->first < 0 || space.rbegin()->first >= problem.basis.parameterCount) {
      keys->reject(key, "names a parameter that the transform lacks. Its numbers are 0 to {}.",
                   problem.basis.parameterCount - 1);
    }
    return std::make_unique<FullSearchDescent>(problem, space, points);
  };
  return optimizer;
}

}  // namespace warpix
