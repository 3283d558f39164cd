#pragma once

#include "Components/Filters/Convolution.h"
#include "Components/Filters/Planes.h"
#include "Components/Models/Flow.cl.h"
#include "Components/Models/TransformModel.h"

namespace warpix {

// Grows a grid's displacements by composing them with small, smooth steps, on either back end.
class Flow {
 public:
  Flow(Backend& backend, const Basis& basis, const FlowRule& rule, Buffer nodes);

  // Where an optimizer leaves the change that it wants at each node.
  const Buffer& step() const { return step_; }

  // Takes that step, clears it, and eases the cells that come near to folding. Does not wait.
  void advance();

  // Eases cells until the Jacobian determinant is at least the rule's everywhere. Waits for the device.
  void removeFolds();

 private:
  template <int pass>
  void run(float leastDeterminant = 0);

  Backend& backend_;
  int dimension_;
  float leastDeterminant_;
  math::FlowGrid grid_;
  SeparableTaps smoothing_;
  Buffer nodes_, step_, composed_, isTight_;
  Planes update_;
  kernels::RunFlow kernel_;
};

}  // namespace warpix
