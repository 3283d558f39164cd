#pragma once

#include "Common/Compute/Backend.h"
#include "Components/Models/TransformModel.h"
#include "OpenCL/ProgramSource.h"

namespace warpix {

class FlowLoops;

// Grows a grid's displacements by composing them with small, smooth steps, on either back end.
class Flow {
 public:
  Flow(Backend& backend, const Basis& basis, const FlowRule& rule, Buffer nodes);

  static opencl::ProgramSource program(int dimension);

  // Where an optimizer leaves the change that it wants at each node.
  const Buffer& step() const { return step_; }

  // Takes that step, clears it, and eases the cells that come near to folding. Does not wait.
  void advance();

  // Eases cells until the Jacobian determinant is at least the rule's everywhere. Waits for the device.
  void removeFolds();

  // One round of that. Tells whether any cell needed it.
  bool ease(float leastDeterminant);

 private:
  Backend& backend_;
  float leastDeterminant_;
  Buffer nodes_, step_, composed_;
  std::shared_ptr<FlowLoops> loops_;
};

// For a field with these nodes on this grid.
Basis fieldBasis(const Geometry& grid, Parameters nodes, const FlowRule& rule);
// Its nodes after so many rounds of easing at most, on the host.
Parameters easedNodes(const Basis& field, int rounds);

}  // namespace warpix
