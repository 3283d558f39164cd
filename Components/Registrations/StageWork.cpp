#include "Components/Registrations/StageWork.h"

#include <cmath>

#include "Components/Models/InitialPose.h"

namespace warpix {
namespace {

// In nanoseconds.
struct Costs {
  double search;
  double smoothedVoxel;
  double linearSample, gridSample, bendingSample;
  double linearVoxel, fieldVoxel, gridVoxel;  // of a dense metric, with its penalty and its step
};
constexpr Costs inPlane{4e7, 3.5, 35, 55, 100, 8, 16, 65}, inSpace{5e8, 3.5, 55, 100, 260, 12, 18, 120};
constexpr double pairOfSamples = 1;  // of a metric of features

constexpr double costOfRayInPlane = 0.8;
constexpr int posesPerGradient = 13;  // of a metric of projections

double costOfSample(const StagePlan& plan, const Metric& metric, const Costs& costs, const Geometry& moving) {
  if (metric.comparesProjections)
    return costOfRayInPlane * std::cbrt(static_cast<double>(moving.voxelCount()));
  const int order = plan.model->order();
  if (metric.needs == OfTransform::SecondDerivatives) return costs.bendingSample;
  if (metric.usesSampler) return order != 0 ? costs.gridSample : costs.linearSample;
  if (metric.isPenalty) return 0;
  return order == 0 ? costs.linearVoxel : order == 1 ? costs.fieldVoxel : costs.gridVoxel;
}

const Costs& costsIn(int dimension) { return dimension < 3 ? inPlane : inSpace; }

}  // namespace

StageWork::StageWork(const StagePlan& plan, const Geometry& fixed, const Geometry& moving) {
  const Costs& costs = costsIn(fixed.dimension - (plan.isSeries ? 1 : 0));
  total = search = asksForSearch(plan.keys) ? 1e-9 * costs.search : 0;
  for (int number = 0; number < std::ssize(plan.levels); ++number) {
    const LevelPlan& level = plan.levels[number];
    OfLevel& own = levels.emplace_back();
    own.pyramids = 1e-9 * costs.smoothedVoxel * static_cast<double>(fixed.voxelCount() + moving.voxelCount());
    for (const TermPlan& term : level.terms) {
      const int64_t frames = term.metric.onSeries == OnSeries::Only ? fixed.size[fixed.dimension - 1] : 1;
      const int poses = term.metric.comparesProjections && !level.optimizer.triesPoses ? posesPerGradient : 1;
      own.iteration += 1e-9 * costOfSample(plan, term.metric, costs, moving) *
                       static_cast<double>(frames * poses) *
                       static_cast<double>(plan.samplesAt(number, term, fixed));
      if (term.metric.comparesFeatures)
        own.iteration += 1e-9 * pairOfSamples * std::pow(plan.samplesAt(number, term, fixed), 2);
    }
    own.iteration *= level.optimizer.evaluationsPerIteration;
    total += own.pyramids + own.iteration * level.optimizer.iterations * (number < plan.rivalLevels ? 2 : 1);
  }
}

double coreSecondsToFitField(int dimension, double voxels) {
  return 1e-9 * costsIn(dimension).fieldVoxel * voxels;
}

}  // namespace warpix
