#include "OpenCL/LaunchLimit.h"

#include <algorithm>
#include <climits>

namespace warpix::opencl {

LaunchLimit LaunchLimit::ofGpu(size_t lanes, double hertz) {
  // A launch then takes a second if a lane needs this many cycles for a load, and most kernels need a tenth.
  constexpr double cyclesPerLoad = 64;
  constexpr size_t itemsPerLane = 16;
  lanes = std::max<size_t>(lanes, 128);  // in case a driver does not count its compute units
  return {static_cast<double>(lanes) * hertz / cyclesPerLoad, lanes * itemsPerLane};
}

Range LaunchLimit::partOf(const Range& groups, size_t groupSize, double wholeWork) const {
  if (wholeWork <= work) return groups;
  // A kernel takes the offset of its part in 32 bits.
  if (std::ranges::max(groups) * groupSize > UINT_MAX) return groups;
  // Whole waves of groups, so that only the last part leaves compute units idle.
  const size_t wave = (itemsAtOnce + groupSize - 1) / groupSize;
  const auto affordable =
      static_cast<size_t>(work / wholeWork * static_cast<double>(groups[0] * groups[1] * groups[2]));
  size_t left = std::max<size_t>(affordable / wave, 1) * wave;
  Range part{};
  for (size_t axis = 0; axis < part.size(); ++axis) {
    part[axis] = std::min(left, groups[axis]);
    left /= part[axis];
  }
  return part;
}

int LaunchLimit::mostTurns(double workOfTurn) const {
  const double turns = work / static_cast<double>(itemsAtOnce) / workOfTurn;
  return static_cast<int>(std::clamp<double>(turns, 1, INT_MAX));
}

}  // namespace warpix::opencl
