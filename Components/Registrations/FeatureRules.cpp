#include "Components/Registrations/FeatureRules.h"

#include "Components/Factory/Catalogue.h"

namespace warpix {
namespace {

int movingOrderOf(const ParameterMap& keys, const Interpolator& interpolator) {
  if (interpolator.order > 0) return interpolator.order;
  keys.reject("Interpolator",
              R"(gives a metric of features no gradient. Use "BSplineInterpolator" of order 1 or more.)");
}

// The key's values count the images, and not the resolutions.
int fixedOrderOf(ComponentKeys keys, int image) {
  keys.level = image;
  return keys.within("FixedImageInterpolatorBSplineOrder", 0, 5);
}

void checkRegistration(const StagePlan& plan) {
  if (!plan.levels.front().terms.front().metric.comparesFeatures) {
    plan.keys.reject(
        "Metric",
        R"(names {}, which cannot compare feature images. Use "KNNGraphAlphaMutualInformation", or )"
        R"((Registration "MultiMetricMultiResolutionRegistration") with a metric for each pair.)",
        chosenName(plan.keys, "Metric"));
  }
  if (setting<bool>(plan.keys, "UseAllChannels")) {
    plan.keys.reject("UseAllChannels",
                     "does not make features of channels. Remove it, and give each as an image of its own.");
  }
}

}  // namespace

void planFeatures(StagePlan& plan, ComponentKeys keys, const MoreGrids& more) {
  for (const LevelPlan& level : plan.levels) {
    for (const TermPlan& term : level.terms) {
      if (term.metric.comparesFeatures) movingOrderOf(plan.keys, term.interpolator);
    }
  }
  if (plan.kind != RegistrationKind::Features) return;
  checkRegistration(plan);
  fixedOrderOf(keys, 0);  // only a default for the others: the sampler reads the first image
  for (keys.level = 0; keys.level < keys.levelCount; ++keys.level) {
    TermPlan& term = plan.levels[keys.level].terms.front();
    for (int image = 1; image <= std::ssize(more.fixed); ++image)
      term.moreFixedOrders.push_back(fixedOrderOf(keys, image));
    for (size_t image = 1; image <= more.moving.size(); ++image) {
      const int position = image < plan.keys.count("Interpolator") ? static_cast<int>(image) : 0;
      term.moreMovingOrders.push_back(movingOrderOf(plan.keys, makeInterpolator(keys, position)));
    }
  }
}

std::vector<std::pair<int, int>> featuresOf(const LevelPlan& level, const TermPlan& term, Side side) {
  if (!term.metric.comparesFeatures) return {};
  const bool isFixed = side == Side::Fixed;
  std::vector features{isFixed ? std::pair(term.fixedPyramid, level.samplers[term.sampler].fixedOrder)
                               : std::pair(term.movingPyramid, term.interpolator.order)};
  for (const int order : isFixed ? term.moreFixedOrders : term.moreMovingOrders)
    features.emplace_back(features.size(), order);
  return features;
}

}  // namespace warpix
