#pragma once

// A GPU's driver ends a launch after 2 to 20 s, so a long one goes in parts. Its length is reckoned as
// *work*: a count of multiply-adds, each with a load.

#include <array>
#include <cstddef>
#include <limits>

namespace warpix::opencl {

// Work-items along each axis. Trailing zeros are unused axes, so {n} is a line.
using Range = std::array<size_t, 3>;

struct LaunchLimit {
  double work = std::numeric_limits<double>::infinity();
  size_t itemsAtOnce = 1;  // that fill the device; fewer would end no sooner

  static LaunchLimit ofGpu(size_t lanes, double hertz);

  // The groups along each axis that one part takes, of a launch with so many.
  Range partOf(const Range& groups, size_t groupSize, double wholeWork) const;
  // No split shortens a work-item's own loop. So it takes at most these turns in one launch.
  int mostTurns(double workOfTurn) const;
};

}  // namespace warpix::opencl
