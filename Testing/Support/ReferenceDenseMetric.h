#pragma once

#include "Common/Parameters/ParameterMap.h"
#include "Components/Models/StageInputs.h"
#include "Testing/Support/ReferenceImage.h"

namespace warpix::testing {

// LocalNormalizedCorrelation or MIND, from its definition and in double.
class ReferenceDenseMetric {
 public:
  using Pointer = std::shared_ptr<const TransformBase>;

  // `inputs` holds the level's images. The transform at the level's `start` decides the floors of the
  // contrast, and the `present` one which voxels are valid.
  ReferenceDenseMetric(const ParameterMap& keys, const StageInputs& inputs, const Pointer& start,
                       const Pointer& present);

  int64_t sharedCount() const { return std::ranges::count(shared_.values, 1); }
  int64_t validCount() const { return std::ranges::count(present_.valid.values, 1); }

  // Voxels that are not valid keep their present values, as they exert no force.
  double valueNear(const Pointer& transform) const;

 private:
  struct Warped {
    ReferenceImage image, valid;
  };

  Warped warpedBy(const Pointer& transform) const;
  double floorOf(const ReferenceImage& image, const ReferenceImage& valid) const;
  double correlationCost(const ReferenceImage& moving, const Vector& centre) const;
  std::vector<double> descriptorAt(const ReferenceImage& image, double floor, const Vector& centre) const;

  ParameterMap keys_;
  StageInputs inputs_;
  ReferenceImage fixed_, shared_, movingSpline_;
  Warped present_;
  double fixedFloor_, movingFloor_, weight_ = 1;
};

}  // namespace warpix::testing
