#pragma once

#include <vector>

#include "Common/Base/Log.h"
#include "Components/Filters/Convolution.h"
#include "Components/Filters/Downsampling.h"
#include "Components/Keys/ComponentKeys.h"

namespace warpix {

struct PyramidStep {
  SeparableTaps blur{};
  Index shrink{1, 1, 1, 1, 1};
  Thinning thinning = Thinning::Shrink;

  bool operator==(const PyramidStep&) const = default;
};

// A recipe: the steps from the original image to one level.
struct ScheduledLevel {
  std::vector<PyramidStep> steps;
  Index factors;  // of the schedule, which also set how far masks are eroded
};

struct Pyramid {
  std::vector<ScheduledLevel> levels;  // coarsest first
  bool mayUseDevice = true;
};

enum class Side { Fixed, Moving };

constexpr const char* nameOf(Side side) { return side == Side::Fixed ? "Fixed" : "Moving"; }

Pyramid smoothingPyramid(const ComponentKeys& keys, Side side, Log& log);
Pyramid recursivePyramid(const ComponentKeys& keys, Side side, Log& log);
Pyramid shrinkingPyramid(const ComponentKeys& keys, Side side, Log& log);
Pyramid genericPyramid(const ComponentKeys& keys, Side side, Log& log);

}  // namespace warpix
