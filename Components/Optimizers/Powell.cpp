// Powell's method (1964): line searches along a set of directions, of which the most used gives way to the
// whole move of a sweep. As in ITK, a step is divided by the whole scales, not by their roots.

#include <cmath>
#include <map>

#include "Components/Optimizers/LineMinimum.h"
#include "Components/Optimizers/PoseDescent.h"
#include "Components/Optimizers/StepLength.h"

namespace warpix {
namespace {

struct PowellKeys {
  double stepLength, stepTolerance, valueTolerance;
};

class PowellDescent final : public PoseDescent {
 public:
  PowellDescent(const LevelProblem& problem, const PowellKeys& keys)
      : PoseDescent(problem), keys_(keys), lastSweepEnd_(here.pose) {}

 private:
  std::string iterate(int /*count*/) override {
    if (iteration() == 0) requireUsable(here = tryPose(here.pose));
    const double before = here.value;
    Eigen::Index mostUsed = 0;
    double largestFall = 0;
    for (Eigen::Index i = 0; i < here.pose.size(); ++i) {
      const double value = here.value;
      searchAlong(directionOf(i), keys_.stepLength);
      if (value - here.value <= largestFall) continue;
      largestFall = value - here.value;
      mostUsed = i;
    }
    const bool isLevel =
        2 * (before - here.value) <= keys_.valueTolerance * (std::abs(before) + std::abs(here.value));
    if (!isLevel) renewDirection(mostUsed, before, largestFall);
    log({cellOf(keys_.stepLength), ""});
    return isLevel ? "Almost no decrease in function value anymore." : "";
  }

  Pose directionOf(Eigen::Index i) const {
    const auto renewed = renewed_.find(i);
    return renewed != renewed_.end() ? renewed->second
                                     : Pose(Pose::Unit(here.pose.size(), i) / order.scales()[i]);
  }

  // Powell's test keeps the old set where the new one would span less.
  void renewDirection(Eigen::Index mostUsed, double before, double largestFall) {
    const Pose move = here.pose - std::exchange(lastSweepEnd_, here.pose);
    const double beyond = tryPose(here.pose + move).value;
    const double curvature = before - 2 * here.value + beyond, otherFalls = before - here.value - largestFall;
    if (beyond >= before ||
        2 * curvature * otherFalls * otherFalls >= largestFall * std::pow(before - beyond, 2))
      return;
    const double step = searchAlong(move, 1);
    if (step != 0) renewed_[mostUsed] = step * move;
  }

  // Returns the step taken.
  double searchAlong(const Pose& direction, double firstStep) {
    const Pose origin = here.pose;
    const auto costAt = [&](double step, const std::vector<double>& likelySteps) {
      std::vector<Pose> likely;
      likely.reserve(likelySteps.size());
      for (const double other : likelySteps) likely.emplace_back(origin + other * direction);
      const Trial trial = tryPose(origin + step * direction, likely);
      if (trial.value < here.value) here = trial;
      return trial.value;
    };
    return minimumAlong(costAt, here.value, firstStep, keys_.stepTolerance).step;
  }

  PowellKeys keys_;
  Pose lastSweepEnd_;
  std::map<Eigen::Index, Pose> renewed_;  // the other directions are still the axes
};

}  // namespace

Optimizer powell(const ComponentKeys& keys) {
  Optimizer optimizer = poseOptimizer(keys);
  const PowellKeys own{readStepLength(keys, "MaximumStepLength", std::ldexp(16, -keys.level)),
                       keys.withinOr("StepTolerance", std::ldexp(0.5, -keys.level), 0.0),
                       keys.within("ValueTolerance", 0.0)};
  // elastix counts its sweeps from 0 up to and including the maximum.
  if (optimizer.iterations > 0 && optimizer.iterations < INT32_MAX) ++optimizer.iterations;
  optimizer.evaluationsPerIteration =
      1000.0 / std::max(optimizer.iterations, 10);  // it seldom takes over ten
  optimizer.stopsByItself = true;
  optimizer.columns = {"3:StepSize", "4:||Gradient||"};
  optimizer.start = [own](const LevelProblem& problem) {
    return std::make_unique<PowellDescent>(problem, own);
  };
  return optimizer;
}

}  // namespace warpix
