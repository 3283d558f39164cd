#pragma once

#include <span>

#include "Components/Filters/Planes.h"
#include "Components/Filters/Taps.h"

namespace warpix {

// A filter along one axis, of values that are seen as [layers][length][stride].
struct AxisPass {
  Taps taps;
  bool mirrors;
  int64_t layers;
  int length;
  int64_t stride;

  int radius() const { return static_cast<int>(taps.size()) - 1; }
};

// As convolve(), for at least one pass, in the order of the axes.
void convolveOnDevice(Backend& backend, Planes& planes, std::span<const AxisPass> passes);

}  // namespace warpix
