#pragma once

#include <span>

#include "Components/Transforms/LinearTransforms.h"

namespace warpix {

// An AffineLogTransform or AffineDTITransform as a stage fits it. Its file is read as an AffineTransform.
class AffineFormTransform final : public LinearTransform {
 public:
  enum Form { Logarithm, Factors };

  AffineFormTransform(Form form, int dimension, const std::vector<double>& leading, const Vector& translation,
                      const Vector& centre);

  void writeKeys(ParameterMap& keys) const override;
  const AffineTransform& plain() const { return plain_; }

 private:
  AffineTransform plain_;
};

// The same map as a file of it is read back: an AffineTransform for linear kinds that ITK lacks.
const TransformBase& plainFormOf(const TransformBase& transform);

}  // namespace warpix
