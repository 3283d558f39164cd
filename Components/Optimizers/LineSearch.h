#pragma once

// The line search of More and Thuente (1994), for a step that meets the strong Wolfe conditions.

#include <functional>

namespace warpix {

// The cost at a step along the line, and its derivative along the line.
struct LinePoint {
  double step = 0, value = 0, slope = 0;
};

struct LineSearch {
  double firstStep = 1;
  int mostEvaluations = 20;
  double valueTolerance = 1e-4, slopeTolerance = 0.9;

  struct Outcome {
    LinePoint end;          // the last point that was evaluated, or else the start
    const char* condition;  // as elastix's table names it
  };

  bool fallsEnough(const LinePoint& start, const LinePoint& point) const;
  bool isFlatEnough(const LinePoint& start, const LinePoint& point) const;

  Outcome run(const LinePoint& start, const std::function<LinePoint(double step)>& evaluate) const;
};

}  // namespace warpix
