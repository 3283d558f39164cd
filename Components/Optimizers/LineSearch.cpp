#include "Components/Optimizers/LineSearch.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace warpix {
namespace {

constexpr double shortestStep = 1e-20, longestStep = 1e20;
constexpr double leastShrinkage = 0.66;

// The steps between which the minimum is sought.
struct Interval {
  LinePoint best, other;
  bool isBracket = false;

  double width() const { return std::abs(other.step - best.step); }
};

// Where the cubic through two points has its minimum, as a share of the way from `from` to `to`. NaN if
// it has none.
double cubicShare(const LinePoint& from, const LinePoint& to) {
  const double theta = 3 * (from.value - to.value) / (to.step - from.step) + from.slope + to.slope;
  const double gamma = std::copysign(std::sqrt(theta * theta - from.slope * to.slope), to.step - from.step);
  return (gamma - from.slope + theta) / (2 * gamma - from.slope + to.slope);
}

double partWay(const LinePoint& from, const LinePoint& to, double share) {
  return from.step + share * (to.step - from.step);
}

// The paper's four cases. `limit` is how far the search may go beyond the trial.
double nextStep(const Interval& interval, const LinePoint& trial, double limit) {
  const LinePoint& best = interval.best;
  if (trial.value > best.value) {
    const double cubic = cubicShare(best, trial);
    const double quadratic =
        best.slope / ((best.value - trial.value) / (trial.step - best.step) + best.slope) / 2;
    return partWay(best, trial, std::abs(cubic) < std::abs(quadratic) ? cubic : (cubic + quadratic) / 2);
  }
  const double cubic = cubicShare(trial, best), secant = trial.slope / (trial.slope - best.slope);
  if (trial.slope * best.slope < 0)
    return partWay(trial, best, std::abs(cubic) > std::abs(secant) ? cubic : secant);
  if (std::abs(trial.slope) < std::abs(best.slope)) {
    const double ahead = cubic < 0 ? cubic : (limit - trial.step) / (best.step - trial.step);
    const bool takesCubic =
        interval.isBracket ? std::abs(ahead) < std::abs(secant) : std::abs(ahead) > std::abs(secant);
    return partWay(trial, best, takesCubic ? ahead : secant);
  }
  return interval.isBracket ? partWay(trial, interval.other, cubicShare(trial, interval.other)) : limit;
}

// Takes the trial into the interval, and returns the next step to try, from `low` to `high`.
double narrow(Interval& interval, const LinePoint& trial, double low, double high) {
  const LinePoint best = interval.best;
  const double step = std::clamp(nextStep(interval, trial, trial.step > best.step ? high : low), low, high);
  const bool rises = trial.value > best.value, turns = !rises && trial.slope * best.slope < 0;
  const bool flattens = !rises && !turns && std::abs(trial.slope) < std::abs(best.slope);
  if (rises || turns) interval.other = rises ? trial : best;
  if (!rises) interval.best = trial;
  interval.isBracket = interval.isBracket || rises || turns;
  if (!interval.isBracket || !(rises || flattens)) return step;
  const double farthest = partWay(interval.best, interval.other, leastShrinkage);
  return interval.other.step > interval.best.step ? std::min(step, farthest) : std::max(step, farthest);
}

LinePoint tilted(const LinePoint& point, double slope) {
  return {point.step, point.value - slope * point.step, point.slope - slope};
}

Interval tilted(const Interval& interval, double slope) {
  return {tilted(interval.best, slope), tilted(interval.other, slope), interval.isBracket};
}

}  // namespace

bool LineSearch::fallsEnough(const LinePoint& start, const LinePoint& point) const {
  return point.value <= start.value + valueTolerance * point.step * start.slope;
}

bool LineSearch::isFlatEnough(const LinePoint& start, const LinePoint& point) const {
  return std::abs(point.slope) <= slopeTolerance * std::abs(start.slope);
}

LineSearch::Outcome LineSearch::run(const LinePoint& start,
                                    const std::function<LinePoint(double step)>& evaluate) const {
  if (!(start.slope < 0)) return {start, "AscentSearchDirection"};
  const double wantedSlope = valueTolerance * start.slope;
  Interval interval{start, start};
  bool isFirstStage = true;
  double step = firstStep, lastWidth = longestStep, widthBefore = 2 * longestStep;
  for (int count = 1;; ++count) {
    const double best = interval.best.step;
    const double low = interval.isBracket ? std::min(best, interval.other.step) : best;
    const double high = interval.isBracket ? std::max(best, interval.other.step) : step + 4 * (step - best);
    step = std::clamp(step, shortestStep, longestStep);
    const bool isLost = std::isnan(step) || (interval.isBracket && (step <= low || step >= high));
    const bool isCollapsed =
        interval.isBracket && high - low <= std::numeric_limits<double>::epsilon() * high;
    const bool isLast = count >= mostEvaluations;
    const LinePoint trial = evaluate(isLost || isCollapsed || isLast ? best : step);

    const bool falls = fallsEnough(start, trial);
    if (falls && isFlatEnough(start, trial)) return {trial, "WolfeSatisfied"};
    if (isCollapsed) return {trial, "IntervalTooSmall"};
    if (isLast) return {trial, "MaxNrIterations"};
    if (trial.step == shortestStep && !(falls && trial.slope < wantedSlope)) return {trial, "StepTooSmall"};
    if (trial.step == longestStep && falls && trial.slope <= wantedSlope) return {trial, "StepTooLarge"};
    if (isLost) return {trial, "RoundingError"};

    // Until a step falls enough and levels out, the search works on the cost less its wanted fall.
    isFirstStage = isFirstStage && !(falls && trial.slope >= wantedSlope);
    const double tilt = isFirstStage && !falls && trial.value <= interval.best.value ? wantedSlope : 0;
    interval = tilted(interval, tilt);
    step = narrow(interval, tilted(trial, tilt), low, high);
    interval = tilted(interval, -tilt);
    if (!interval.isBracket) continue;
    if (interval.width() >= leastShrinkage * widthBefore) step = partWay(interval.best, interval.other, 0.5);
    widthBefore = lastWidth;
    lastWidth = interval.width();
  }
}

}  // namespace warpix
