#include "Components/Optimizers/LineMinimum.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace warpix {
namespace {

constexpr double goldenRatio = std::numbers::phi;

constexpr int mostTrials = 100;

struct Bracket {
  double low, high;
  LineValue best;

  // Into the larger part.
  double goldenMove() const {
    return (2 - goldenRatio) * ((2 * best.step < low + high ? high : low) - best.step);
  }

  bool isWithin(double tolerance) const {
    const double reach = std::max(best.step - low, high - best.step);
    return high - low < 2 * tolerance || reach <= 2 * tolerance * std::abs(best.step);
  }

  void narrow(const LineValue& trial) {
    const bool isBetter = trial.value < best.value;
    (isBetter == (trial.step < best.step) ? high : low) = isBetter ? best.step : trial.step;
    if (isBetter) best = trial;
  }
};

Bracket bracketOf(const LineCost& costAt, double startValue, double firstStep) {
  const auto beyond = [](double anchor, double step) { return anchor + goldenRatio * (step - anchor); };
  const auto ladder = [&](double anchor, double step) {
    std::vector<double> steps(4);
    for (double& next : steps) next = step = beyond(anchor, step);
    return steps;
  };
  std::vector<double> bothWays = ladder(0, firstStep);
  for (const double step : ladder(firstStep, 0)) bothWays.push_back(step);
  LineValue anchor{0, startValue}, best{firstStep, costAt(firstStep, bothWays)};
  if (!(best.value < anchor.value)) std::swap(anchor, best);
  for (int count = 0;; ++count) {
    const double step = beyond(anchor.step, best.step);
    const LineValue trial{step, costAt(step, ladder(anchor.step, step))};
    if (!(trial.value < best.value) || count == mostTrials)
      return {std::min(anchor.step, step), std::max(anchor.step, step), best};
    best = trial;
  }
}

// From the first point to the vertex of the parabola through all three. Not finite if there is none.
double moveToVertex(const LineValue& best, const LineValue& second, const LineValue& third) {
  const double a = best.step - second.step, b = best.step - third.step;
  const double p = a * (best.value - third.value), q = b * (best.value - second.value);
  return (a * p - b * q) / (2 * (q - p));
}

}  // namespace

LineValue minimumAlong(const LineCost& costAt, double startValue, double firstStep, double tolerance) {
  Bracket bracket = bracketOf(costAt, startValue, firstStep);
  LineValue second = bracket.best, third = second;
  for (int count = 0; count < mostTrials && !bracket.isWithin(tolerance); ++count) {
    const LineValue best = bracket.best;
    const double least = tolerance * std::abs(best.step) + 1e-20;
    double move = bracket.goldenMove();
    const double toVertex = moveToVertex(best, second, third), vertex = best.step + toVertex;
    if (std::abs(best.step - second.step) >= least && std::abs(toVertex) < std::abs(move) &&
        vertex > bracket.low + 2 * least && vertex < bracket.high - 2 * least)
      move = toVertex;
    const double step = best.step + std::copysign(std::max(std::abs(move), least), move);

    std::vector<double> likely;
    for (const double value : {-HUGE_VAL, HUGE_VAL}) {
      Bracket next = bracket;
      next.narrow({step, value});
      likely.push_back(next.best.step + next.goldenMove());
    }
    const LineValue trial{step, costAt(step, likely)};
    bracket.narrow(trial);
    if (trial.value < best.value) {
      third = std::exchange(second, best);
    } else if (trial.value <= second.value || second.step == best.step) {
      third = std::exchange(second, trial);
    } else if (trial.value <= third.value || third.step == best.step || third.step == second.step) {
      third = trial;
    }
  }
  return bracket.best;
}

}  // namespace warpix
