#pragma once

namespace warpix {

// Sums over the elements a and b of two rows.
enum class Distance {
  Euclidean,         // the root of the next
  SquaredEuclidean,  // (a - b)^2
  CityBlock,         // |a - b|
  DotProduct,        // a b; a similarity
  ChiSquared,        // (a - b)^2 / (a + b), or 0 where a + b is 0
  Intersection,      // min(a, b); a similarity
};

}  // namespace warpix
