#pragma once

#include "Components/Optimizers/RegularStep.cl.h"
#include "Components/Optimizers/Stepper.h"

namespace warpix {

// The stepper's gradient, divided by the whole scales, with the sums of math::turnDirection().
class ScaledDirection {
 public:
  // It keeps the sums of so many iterations, each at a place.
  ScaledDirection(Stepper& stepper, int places);

  static opencl::ProgramSource program();

  // Follows the step of this slot, and does not wait.
  void turn(int slot, int place);
  // The total of each place.
  std::vector<math::float4> readSums() const;

  const Buffer& direction() const { return direction_; }
  const Buffer& sums() const { return sums_; }  // a run of parts() for each place
  int64_t parts() const { return parts_; }
  // Natively, calls `body` for the nodes of each part, in parallel.
  void forEachShare(const std::function<void(int64_t part, math::NodeShare)>& body) const;

 private:
  Backend& backend_;
  Stepper::Buffers shared_;
  int64_t nodeCount_, parts_, places_;
  Buffer direction_, sums_;
  kernels::TurnRegularStep kernel_;
};

}  // namespace warpix
