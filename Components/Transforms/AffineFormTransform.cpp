#include "Components/Transforms/AffineFormTransform.h"

#include "Common/Parameters/ParameterMap.h"
#include "Components/Transforms/AffineForms.h"
#include "Components/Transforms/WeightedCombination.h"

namespace warpix {

AffineFormTransform::AffineFormTransform(Form form, int dimension, const std::vector<double>& leading,
                                         const Vector& translation, const Vector& centre)
    : LinearTransform(form == Logarithm ? "AffineLogTransform" : "AffineDTITransform", dimension,
                      (form == Logarithm ? matrixOfLogarithm : matrixOfFactors)(leading, dimension),
                      translation, centre, leading),
      plain_(dimension, map_.linear, translation, centre) {}

void AffineFormTransform::writeKeys(ParameterMap& keys) const {
  LinearTransform::writeKeys(keys);
  keys.set("MatrixTranslation", plain_.parameters());
}

const TransformBase& plainFormOf(const TransformBase& transform) {
  if (const auto* form = dynamic_cast<const AffineFormTransform*>(&transform)) return form->plain();
  const WeightedCombination* combination = asCombination(transform);
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a chain owns the transform
  return combination != nullptr && combination->plain() ? *combination->plain() : transform;
}

}  // namespace warpix
