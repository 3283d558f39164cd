#pragma once

// Chains in memory that stand for one with a FieldInParts, each within some part of space.

#include "Common/Image/Bounds.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

bool hasFieldInParts(const TransformChain& chain);
TransformChain loadedWhole(TransformChain chain);

// The points toWorld(box).
struct Domain {
  AffineMap toWorld;
  Bounds box;
};
Domain domainOf(const Geometry& grid);  // to the outer faces of its voxels

// Equals the chain within the domain. Nothing if that takes more nodes of a field than `mostNodes`. A field
// that follows a spline kernel or a transform of a series is needed whole.
std::optional<TransformChain> croppedTo(const TransformChain& chain, const Domain& domain,
                                        int64_t mostNodes = INT64_MAX);

// Crops a chain, or its inverse, to one domain after another.
class ChainParts {
 public:
  ChainParts(TransformChain chain, bool inverts);

  // A chain that maps these points, or to these points, as the whole does. Nothing if it would be too large
  // for the memory, and halves of the domain would take less.
  std::optional<TransformChain> over(const Domain& domain, bool canBeHalved) const;

 private:
  TransformChain chain_;
  int64_t mostNodes_;
  bool inverts_;
  // For an inverse: everywhere, chain(x) lies within linearPart(x) + shifts.
  AffineMap linearPart_;
  Bounds shifts_;
};

}  // namespace warpix
