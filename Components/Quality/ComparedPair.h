#pragma once

#include "Common/Image/Source.h"
#include "Components/Models/StageInputs.h"
#include "Components/Quality/Change.h"

namespace warpix {

// The values that are shown as black and as white.
struct GreyRange {
  double low = 0, high = 1;

  // One of `count` equal steps.
  int stepOf(double value, int count) const;
};

// Interpolates linearly, and gives NaN outside the image.
Image sampled(const Image& image, const TransformChain& chain, const Geometry& grid, bool isSeries = false);

// Two images, before and after a transform.
struct ComparedPair {
  // In float, and NaN where an image does not reach.
  struct Comparison {
    Image reference, moving;
  };

  // Sets all members but the labels. The images may be overviews of those on these grids.
  void take(StageInputs images, const Geometry& fixed, const Geometry& moving, TransformChain transform);

  const Geometry& grid() const { return fixedGrid; }
  int spaceDimension() const { return grid().dimension - (isSeries ? 1 : 0); }
  const TransformChain& chainOf(When when) const { return when == When::After ? chain : identity; }
  bool isInMask(const Vector& world) const { return !inputs.fixedMask || inputs.fixedMask->contains(world); }
  Region regionInMask() const;

  // The reference is the fixed image, or in a groupwise registration the mean of the grid's frames.
  Comparison compare(const Geometry& onGrid, When when) const;
  // Relative to that of the chain's linear part, in sign: at a fold it is 0 or less.
  Image determinants(const Geometry& onGrid) const;

  StageInputs inputs;
  Geometry fixedGrid, movingGrid;
  std::optional<Source> fixedLabels, movingLabels;
  GreyRange fixedRange, movingRange;
  TransformChain chain, identity;
  Matrix linearPart;
  bool isSeries = false;
  bool isGroupwise = false;  // a series that was registered to itself
};

}  // namespace warpix
