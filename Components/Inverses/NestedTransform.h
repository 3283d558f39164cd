#pragma once

#include "Components/Inverses/Inverse.h"

namespace warpix {

// A chain, or its inverse, as one link of another. It is exact, and only the host can evaluate it.
class NestedTransform final : public TransformBase {
 public:
  static constexpr std::string_view name = "NestedTransform";

  // Throws Error if there can be no inverse.
  NestedTransform(TransformChain inner, int dimension, bool inverts);

  const TransformChain& inner() const { return inner_; }
  bool inverts() const { return inverse_.has_value(); }

  InverseChain::Result solve(const Vector& point) const;
  Vector map(const Vector& point) const override { return solve(point).point; }
  Matrix spatialJacobian(const Vector& point) const override;
  std::vector<double> parameters() const override { return {}; }
  // For PackedChain.h alone. A transform file gets a field in its place.
  void writeKeys(ParameterMap& keys) const override;

 private:
  TransformChain inner_;
  std::optional<InverseChain> inverse_;
};

inline const NestedTransform* asNested(const TransformBase& transform) {
  return dynamic_cast<const NestedTransform*>(&transform);
}

// The number of links up to the last nested one; 0 if there is none.
size_t lengthThroughLastNested(const TransformChain& chain);

// chain.map(), with the worst that its nested inverses have met.
InverseChain::Result solveThrough(const TransformChain& chain, const Vector& point);

// `first`, and then `second`, which is nested if it adds links that are not linear.
TransformChain followedBy(TransformChain first, const TransformChain& second, int dimension);
TransformChain chainOf(const AffineMap& map, int dimension);
// As a chain of its own. Throws Error if a linear part is singular.
TransformChain inverseOf(const TransformChain& chain, int dimension);

// What the chain does beyond its grids.
AffineMap linearPartOf(const TransformChain& chain);

}  // namespace warpix
