#pragma once

#include "Common/Image/Bounds.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

// A chain without its jumps, for Newton steps: each grid's displacement goes on beyond its border, and
// fields of order 0 are interpolated linearly.
class SmoothChain {
 public:
  struct Grid {
    std::shared_ptr<const TransformBase> transform;  // of order 1 or more
    bool isStepped;                                  // the true order is 0
    AffineMap toIndex;
    AffineMap toWorld;
    Bounds valid;       // in indices
    AffineMap toStart;  // from indices to the chain's argument, if the grids before displace nothing
  };
  // Bit g leaves grid g out, as the true chain does beyond its border.
  using LeftOut = uint64_t;

  explicit SmoothChain(TransformChain chain);

  const std::vector<Grid>& grids() const { return grids_; }
  const AffineMap& linearPart() const { return linearPart_; }  // the chain of its linear links

  Vector map(const Vector& point, LeftOut leftOut = 0, Matrix* jacobian = nullptr) const;
  // The grids that the point misses, on its way through the chain.
  LeftOut gridsMissedBy(const Vector& point) const;

 private:
  TransformChain chain_;
  std::vector<Grid> grids_;
  AffineMap linearPart_;
};

}  // namespace warpix
