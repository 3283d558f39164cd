#pragma once

#include <span>

#include "Components/Metrics/Projected/Comparer.cl.h"
#include "Components/Metrics/Projected/ComparisonMath.h"
#include "Components/Resamplers/Projector.h"

namespace warpix {

// Holds the fixed image of a 2D-3D metric, and runs the passes of ComparisonMath.h over projections.
class Comparer {
 public:
  // Of the fixed image's gradient within its mask, along x and y.
  struct Gradients {
    double count = 0;
    Vector mean = Vector::Zero(), variance = Vector::Zero(), steepest = Vector::Zero();
  };

  // `uses` says of each pixel whether it counts. A correlation wants the gradients less their mean.
  Comparer(Backend& backend, const Projector& projector, std::span<const float> fixed,
           const std::vector<bool>& uses, bool centresGradients);

  static opencl::ProgramSource program();

  const Gradients& gradients() const { return gradients_; }

  // The totals of a pass over as many sheets as it has factors. Waits for the device.
  std::vector<Vector> run(int pass, const Buffer& sheets, std::span<const math::float4> factors,
                          const Vector& variances = Vector::Zero());

 private:
  std::vector<math::float4> runNatively(const math::Comparison& work, int64_t parts, const float* sheets,
                                        std::span<const math::float4> factors) const;
  std::vector<math::float4> runOnDevice(const math::Comparison& work, int64_t parts, const Buffer& sheets,
                                        std::span<const math::float4> factors);

  Backend& backend_;
  math::Sheet sheet_;
  Gradients gradients_;
  Buffer fixed_, factors_, parts_;
  std::vector<math::float4> heldFactors_;
  kernels::SumPixels sum_;
  kernels::FindSteepest findSteepest_;
};

}  // namespace warpix
