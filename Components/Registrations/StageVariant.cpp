#include "Components/Registrations/StageVariant.h"

#include <algorithm>
#include <cmath>

#include "Common/Image/Noise.h"
#include "Components/Registrations/JobImages.h"

namespace warpix {
namespace {

struct VariedKey {
  std::string_view prefix, key;
  double least, most;
  bool isWhole = false;

  std::string name() const { return std::string(prefix).append(key); }
};

constexpr std::string_view rival = "Rival", noisy = "Noisy";
constexpr std::array variedKeys{VariedKey{rival, "LocalCorrelationRadius", 1, 100, true},
                                VariedKey{rival, "InverseCorrelationWeight", 0, 1},
                                VariedKey{noisy, "LocalCorrelationRadius", 1, 100, true},
                                VariedKey{noisy, "LocalContrastFloor", 0.001, 10},
                                VariedKey{noisy, "UpdateSmoothingInCells", 0, 100},
                                VariedKey{noisy, "AdamEpsilon", 0, 1e6}};

double penaltyFactorOf(const ComponentKeys& keys, std::string_view prefix) {
  return keys.within(std::string(prefix) + "PenaltyFactor", 1e-6, 1e6);
}

ComponentKeys keysAt(const ParameterMap& map, const StageInputs& inputs, int level) {
  return {map, inputs.fixed.geometry(), inputs.moving.geometry(), "", level};
}

ParameterMap leaningKeys(const StagePlan& stage, const StageInputs& inputs, StageVariant::Leaning leaning) {
  ParameterMap keys = stage.keys;
  for (const VariedKey& varied : variedKeys) {
    if (!keys.has(varied.name())) continue;
    std::vector<double> values;
    for (int level = 0; level < std::ssize(stage.levels); ++level) {
      const ComponentKeys own = keysAt(keys, inputs, level);
      const double value = std::lerp(own.get<double>(varied.key), own.getOr(varied.name(), 0.0),
                                     varied.prefix == rival ? leaning.rival : leaning.noisy);
      values.push_back(varied.isWhole ? std::round(value) : value);
    }
    keys.set(varied.key, values);
  }
  return keys;
}

ParameterMap judgingKeys(const StagePlan& stage) {
  ParameterMap keys = stage.keys;
  std::vector<std::string> metrics = keys.list<std::string>("Metric");
  metrics.resize(std::max<size_t>(metrics.size(), 1));
  for (const TermPlan& term : std::span(stage.levels.front().terms).first(metrics.size())) {
    if (!term.metric.isPenalty) metrics[term.number] = "LocalNormalizedCorrelation";
  }
  keys.set("Metric", metrics);
  keys.set("Interpolator", "LinearInterpolator");
  keys.set("LocalCorrelationRadius", 2);
  keys.erase("LocalContrastFloor");
  return keys;
}

std::vector<Geometry> gridsOf(const MoreInputs& more) {
  std::vector<Geometry> grids(more.images.size());
  std::ranges::transform(more.images, grids.begin(), &Image::geometry);
  return grids;
}

}  // namespace

void checkVariantKeys(ComponentKeys keys) {
  for (keys.level = 0; keys.level < keys.levelCount; ++keys.level) {
    for (const std::string_view prefix : {rival, noisy}) penaltyFactorOf(keys, prefix);
    for (const VariedKey& varied : variedKeys)
      keys.withinOr(varied.name(), varied.least, varied.least, varied.most);
  }
}

StageVariant::StageVariant(const StagePlan& stage, ParameterMap keys, const StageInputs& inputs)
    : keys_(std::move(keys)),
      plan_(keys_, inputs.fixed.geometry(), inputs.moving.geometry(), silent_,
            {gridsOf(inputs.moreFixed), gridsOf(inputs.moreMoving)}) {
  spreadMetrics(plan_, stage.metricsOfTerms);
}

StageVariant::StageVariant(const StagePlan& stage, const StageInputs& inputs, Leaning leaning)
    : StageVariant(stage, leaningKeys(stage, inputs, leaning), inputs) {
  for (int number = 0; number < std::ssize(plan_.levels); ++number) {
    const ComponentKeys keys = keysAt(keys_, inputs, number);
    const double factor = std::pow(penaltyFactorOf(keys, rival), leaning.rival) *
                          std::pow(penaltyFactorOf(keys, noisy), leaning.noisy);
    LevelPlan& level = plan_.levels[number];
    for (const TermPlan& term : level.terms) {
      if (term.metric.needs != OfTransform::Nothing)
        level.weights.values[term.number] *= static_cast<float>(factor);
    }
  }
}

StageVariant::StageVariant(const StagePlan& stage, const StageInputs& inputs, Judge /*judge*/)
    : StageVariant(stage, judgingKeys(stage), inputs) {}

double noisinessOf(const StagePlan& stage, const StageInputs& inputs) {
  const auto isGiven = [&](const VariedKey& varied) {
    return varied.prefix == noisy && stage.keys.has(varied.name());
  };
  if (!stage.model->isField() ||
      (std::ranges::none_of(variedKeys, isGiven) && !stage.keys.has("NoisyPenaltyFactor")))
    return 0;
  // Scans of anatomy lie below the first, and images with more noise than structure above the second.
  constexpr double clean = 0.3, drowned = 0.5;
  // Noise leads a fit astray by matching other noise, so the cleaner image counts.
  double share = noiseShareOf(inputs.fixed);
  if (share > clean) share = std::min(share, noiseShareOf(inputs.moving));
  return std::clamp((share - clean) / (drowned - clean), 0.0, 1.0);
}

}  // namespace warpix
