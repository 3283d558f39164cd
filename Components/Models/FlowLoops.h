#pragma once

// The steps of a flow, which Flow.cpp puts in order, on each back end.

#include "Common/Compute/Backend.h"
#include "Components/Filters/Taps.h"
#include "Components/Models/FlowMath.h"

namespace warpix {

struct FlowState {
  int dimension;
  math::FlowGrid grid;
  Taps smoothing;  // at least one
  Buffer nodes, step, composed;
};

class FlowLoops {
 public:
  virtual ~FlowLoops() = default;

  // From the nodes and the step, which it clears, to `composed`.
  virtual void compose() = 0;
  // From there to the nodes. A cell is tight if its Jacobian determinant may be less than this.
  virtual void ease(float leastDeterminant) = 0;
  // The same, but it waits for a device, and tells whether any cell was tight.
  virtual bool easeAny(float leastDeterminant) = 0;
};

std::unique_ptr<FlowLoops> makeNativeFlowLoops(Backend& backend, const FlowState& state);
std::unique_ptr<FlowLoops> makeDeviceFlowLoops(Backend& backend, const FlowState& state);

}  // namespace warpix
