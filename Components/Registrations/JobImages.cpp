#include "Components/Registrations/JobImages.h"

#include <algorithm>

#include "Components/Registrations/MeshInputs.h"
#include "Components/Registrations/SeriesRules.h"

namespace warpix {
namespace {

// A metric as the keys number it, on a pair of images.
struct Use {
  int metric, pair;
};

// Each metric on its given pair, and then on that one's further channels.
std::vector<Use> usesOf(const std::vector<TermPlan>& terms, int givenPairs, std::span<const int> origins) {
  std::vector<Use> uses;
  uses.reserve(terms.size());
  for (const TermPlan& term : terms)
    uses.push_back({term.number, term.number < givenPairs ? term.number : 0});
  for (int i = 0; i < std::ssize(origins); ++i) {
    for (const TermPlan& term : terms) {
      if (!term.metric.isPenalty && uses[term.number].pair == origins[i])
        uses.push_back({term.number, givenPairs + i});
    }
  }
  return uses;
}

// A metric without a mask of its own has the first.
StageInputs spread(const StageInputs& inputs, std::span<const Use> uses) {
  StageInputs result = inputs;
  result.moreFixed = result.moreMoving = {};
  for (int number = 1; number < std::ssize(uses); ++number) {
    const StageInputs images = inputs.pair(uses[number].pair), masks = inputs.pair(uses[number].metric);
    result.moreFixed.images.push_back(images.fixed);
    result.moreMoving.images.push_back(images.moving);
    if (masks.fixedMask) result.moreFixed.masks.push_back(*masks.fixedMask);
    if (masks.movingMask) result.moreMoving.masks.push_back(*masks.movingMask);
    if (std::ranges::count(uses.first(number), uses[number].pair, &Use::pair) == 0)
      result.judgedPairs.push_back(number);
  }
  return result;
}

}  // namespace

void spreadMetrics(StagePlan& plan, std::span<const int> metrics) {
  if (metrics.empty()) return;
  plan.metricsOfTerms.assign(metrics.begin(), metrics.end());
  std::vector<Pyramid> fixedPyramids, movingPyramids;
  for (const int metric : metrics) {
    const TermPlan& term = plan.levels.front().terms[metric];
    fixedPyramids.push_back(plan.fixedPyramids[term.fixedPyramid]);
    movingPyramids.push_back(plan.movingPyramids[term.movingPyramid]);
  }
  plan.fixedPyramids = std::move(fixedPyramids);
  plan.movingPyramids = std::move(movingPyramids);
  if (metrics.size() > 1) plan.kind = RegistrationKind::MultiMetric;
  for (LevelPlan& level : plan.levels) {
    const std::vector<float> weights = std::exchange(level.weights.values, {});
    const std::vector<TermPlan> terms = std::exchange(level.terms, {});
    for (const int metric : metrics) {
      TermPlan& term = level.terms.emplace_back(terms[metric]);
      term.number = term.fixedPyramid = term.movingPyramid = static_cast<int>(level.terms.size()) - 1;
      level.weights.values.push_back(weights[metric] /
                                     static_cast<float>(std::ranges::count(metrics, metric)));
    }
    for (const int metric : metrics.subspan(terms.size())) {
      level.erodesFixedMask.push_back(level.erodesFixedMask[metric]);
      level.erodesMovingMask.push_back(level.erodesMovingMask[metric]);
    }
  }
}

JobImages::JobImages(const Inputs& inputs, std::vector<StagePlan>& plans, bool usesDirectionCosines, Log& log,
                     ChannelChoice channels)
    : channels_(std::move(channels)) {
  // Within a block the first channel may be flat, and another have the detail.
  const bool isReviewed = channels_.empty();
  const auto usesAll = [](const StagePlan& plan) { return setting<bool>(plan.keys, "UseAllChannels"); };
  const auto readingOf = [&](const StagePlan& plan) -> std::optional<Reading>& {
    return usesAll(plan) && hasChannels(inputs) ? byChannel_ : asGiven_;
  };
  for (const StagePlan& plan : plans) {
    std::optional<Reading>& reading = readingOf(plan);
    if (reading) continue;
    const ChannelPairs pairs = &reading == &byChannel_ ? channelPairsOf(inputs, channels_, log)
                                                       : ChannelPairs{inputs, {}, channels_};
    channels_ = pairs.choice;
    reading = {.images = load(pairs.inputs, usesDirectionCosines), .origins = pairs.origins};
    if (&plan == plans.data()) {
      planSeriesChain(plans, reading->images, log);
      givenMoving_ = reading->images.moving;
    }
    reading->screening.emplace(pairs.inputs, reading->images, log);
  }
  const auto givenPairs = static_cast<int>(std::max(inputs.fixed.images.size(), inputs.moving.images.size()));
  for (StagePlan& plan : plans) {
    Reading& reading = readingOf(plan).value();
    loadSlidingLabels(inputs, plan, reading.images);
    loadMeshes(inputs, plan, reading.images, log);
    if (isReviewed) reading.screening.value().review(plan, reading.images, log);
    loadNamedImages(inputs, plan, reading.images, log);
    stages_.push_back(reading.images);
    if (!usesAll(plan) || (givenPairs == 1 && reading.origins.empty())) continue;
    const std::vector<Use> uses = usesOf(plan.levels.front().terms, givenPairs, reading.origins);
    std::vector<int> metrics(uses.size());
    std::ranges::transform(uses, metrics.begin(), &Use::metric);
    spreadMetrics(plan, metrics);
    stages_.back() = spread(reading.images, uses);
  }
}

void JobImages::leaveOutGaps(ImageStores& stores) const {
  for (const std::optional<Reading>* reading : {&asGiven_, &byChannel_}) {
    if (*reading) (*reading)->screening.value().leaveOutGaps(stores);
  }
}

}  // namespace warpix
