#pragma once

#include <vector>

#include "Components/Transforms/ChainMath.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

// A chain as seen from one grid of points: T(index) = unshifted(index) + chainShift(links, index).
struct PlacedChain {
  std::vector<math::ChainLink> links;
  AffineMap unshifted;
};

// A frozen chain in the form that ChainMath.h evaluates, on either back end.
class DeviceChain {
 public:
  explicit DeviceChain(TransformChain chain);

  const TransformChain& exact() const { return chain_; }
  const std::vector<math::float4>& nodes() const { return nodes_; }

  PlacedChain place(const AffineMap& indexToWorld) const;

  // Bounds on the shift, over the indices from zero to `lastIndex`.
  math::Box shiftBounds(const PlacedChain& placed, const Vector& lastIndex) const;

 private:
  struct PackedGrid {
    AffineMap worldToGrid;
    math::NodeGrid grid;
    int order;
  };

  void pack(const DisplacementGrid& grid);

  TransformChain chain_;
  std::vector<PackedGrid> grids_;
  std::vector<math::float4> nodes_;
};

// The nodes of a B-spline transform, and where it displaces points.
math::NodeGrid nodeGridOf(const Geometry& geometry, int order);
std::vector<math::float4> packNodes(const DisplacementGrid& grid);

// The least box that holds frame(index, shift), over a box of each.
math::Box locateBounds(const math::Frame& frame, const Vector& lastIndex, const math::Box& shifts);

}  // namespace warpix
