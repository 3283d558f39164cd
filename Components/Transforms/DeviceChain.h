#pragma once

#include <vector>

#include "Components/Transforms/ChainMath.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

// A chain as seen from one grid of points: T(index) = unshifted(index) + chainShift(links, index).
struct PlacedChain {
  std::vector<math::ChainLink> links;
  AffineMap unshifted;
  std::vector<Vector> gridOffsets{};  // those of the links' frames, in double
};

// A frozen chain in the form that ChainMath.h evaluates, on either back end.
class DeviceChain {
 public:
  explicit DeviceChain(TransformChain chain);

  const TransformChain& exact() const { return chain_; }
  const std::vector<math::float4>& nodes() const { return nodes_; }

  PlacedChain place(const AffineMap& indexToWorld) const;

  // What a box of indices comes to: bounds on its shifts, and the nodes of each link that it reads.
  struct Reach {
    math::Box shifts{};
    std::vector<Region> nodes{};
  };
  Reach reachOf(const PlacedChain& placed, const math::Box& indices) const;

  // Those nodes alone, for grids that are too large to upload. Points `placed` at them.
  std::vector<math::float4> cropNodes(const Reach& reach, PlacedChain& placed) const;

  // Counts each link's coordinates from the nodes in reach, which keeps them precise on a long grid.
  // Do this last: the other methods count from the grid's corner.
  void localise(const Reach& reach, PlacedChain& placed) const;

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
  int dimension_ = 0;
};

// The nodes of a B-spline transform, and where it displaces points.
math::NodeGrid nodeGridOf(const Geometry& geometry, int order);
std::vector<math::float4> packNodes(const DisplacementGrid& grid);

// The least box that holds frame(index, shift), over a box of each.
math::Box locateBounds(const math::Frame& frame, const math::Box& indices, const math::Box& shifts);
math::Box multiplyBounds(const math::Matrix3& matrix, const math::Box& box);

}  // namespace warpix
