#pragma once

#include "Common/Image/Bounds.h"
#include "Components/Models/StageInputs.h"

namespace warpix {

// A chain of 2 or 3 axes, as some thousands of points on a grid over the images' overlap see it.
class ProbedChain {
 public:
  // The inputs must outlive it.
  ProbedChain(const StageInputs& inputs, const TransformChain& chain);

  // The other methods need this to hold.
  bool overlaps() const;

  Region fixedRegion() const;
  Region movingRegion() const;
  const AffineMap& linearPart() const { return linear_; }  // by least squares
  // The mean Frobenius norm of the derivative of the rest. In a plane, where they alone line up much, the
  // linear part's stretch and shear are added.
  double strain() const;
  // Blurred by a twelfth of the overlap's side.
  TransformChain smoothed() const;
  TransformChain straightened() const;  // the linear part

 private:
  void probe(const TransformChain& chain, const Region& region, double pointsPerSide);

  const StageInputs& inputs_;
  Geometry grid_;
  AffineMap toWorld_;
  std::vector<Vector> mapped_,
      rests_;                  // of each point: where it goes, and what the linear part leaves of that
  std::vector<Index> shared_;  // the points that lie within both images and their masks
  AffineMap linear_;
};

}  // namespace warpix
