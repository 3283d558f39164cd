#include "Components/Pairs/Workload.h"

#include "Common/Compute/JobSize.h"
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

double costOfSample(const StagePlan& plan, const Metric& metric, const Costs& costs) {
  const int order = plan.model->order();
  if (metric.needs == OfTransform::SecondDerivatives) return costs.bendingSample;
  if (metric.usesSampler) return order > 0 ? costs.gridSample : costs.linearSample;
  if (metric.isPenalty) return 0;
  return order == 0 ? costs.linearVoxel : order == 1 ? costs.fieldVoxel : costs.gridVoxel;
}

double coreSecondsOf(const StagePlan& plan, const Geometry& fixed, const Geometry& moving) {
  const Costs& costs = fixed.dimension - (plan.isSeries ? 1 : 0) < 3 ? inPlane : inSpace;
  double nanoseconds = asksForSearch(plan.keys) ? costs.search : 0;
  for (int number = 0; number < std::ssize(plan.levels); ++number) {
    const LevelPlan& level = plan.levels[number];
    nanoseconds += costs.smoothedVoxel * static_cast<double>(fixed.voxelCount() + moving.voxelCount());
    const double iterations = level.optimizer.iterations * (number < plan.rivalLevels ? 2.0 : 1.0);
    for (const TermPlan& term : level.terms) {
      const int64_t frames = term.metric.onSeries == OnSeries::Only ? fixed.size[fixed.dimension - 1] : 1;
      nanoseconds += costOfSample(plan, term.metric, costs) * iterations * static_cast<double>(frames) *
                     static_cast<double>(plan.samplesAt(number, term, fixed));
    }
  }
  return 1e-9 * nanoseconds;
}

}  // namespace

Workload workloadOf(std::span<const StagePlan> plans, const Geometry& fixed, const Geometry& moving,
                    const Geometry& result, std::span<const BlockLevel> blocks) {
  Workload workload;
  for (const StagePlan& plan : plans) {
    workload.stages += coreSecondsOf(plan, fixed, moving);
    if (plan.writesResult) workload.results += coreSecondsToResample(result.voxelCount());
  }
  for (const BlockLevel& level : blocks)
    workload.blocks += 1e-9 * (fixed.dimension < 3 ? inPlane : inSpace).fieldVoxel * level.work();
  return workload;
}

}  // namespace warpix
