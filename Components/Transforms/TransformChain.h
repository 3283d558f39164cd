#pragma once

#include <memory>

#include "Components/Transforms/TransformBase.h"

namespace warpix {

// How a transform T1 joins the chain T0 before it.
enum class Combination {
  Compose,  // T1(T0(x))
  Add,      // T0(x) + T1(x) - x
};

struct TransformChain {
  struct Link {
    std::shared_ptr<const TransformBase> transform;
    Combination combination = Combination::Compose;
  };

  std::vector<Link> links{};  // the first is applied first; none is the identity

  Vector map(const Vector& point) const;
  Matrix spatialJacobian(const Vector& point) const;
  std::optional<AffineMap> affine() const;  // set when every link is linear
  // An added link needs the chain's own argument. So the links up to the last added one act as one
  // transform, which the others follow by composition. This counts them; it is 0 only without links.
  size_t inseparableLength() const;
  TransformChain first(size_t count) const;
  TransformChain then(std::shared_ptr<const TransformBase> transform, Combination combination) const;
};

// Reads HowToCombineTransforms. As in elastix, any value other than "Compose" means Add.
Combination combinationOf(const ParameterMap& keys);

}  // namespace warpix
