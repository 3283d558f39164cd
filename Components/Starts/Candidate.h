#pragma once

#include <string_view>
#include <vector>

#include "Components/Starts/Miniature.h"

namespace warpix {

// A pose that is being tried.
struct Candidate {
  AffineMap map;          // from the first miniature's world to the second's
  std::string_view hint;  // where it came from, for the log
  double scale = 1;       // that it keeps near to
  double score = 0;
  double overlap = 1;  // the share of the patches that have a partner; the others score 0

  // The score, less a little for a turn, so that a symmetric shape stays upright.
  double merit() const;
};

using Candidates = std::vector<Candidate>;

// Two images at one spacing. The first has the smaller field of view, so most of it can find a partner.
struct MiniaturePair {
  Miniature first, second;

  int dimension() const { return first.grid.dimension; }
  AffineMap inIndices(const AffineMap& map) const {
    return worldToIndex(second.grid).after(map).after(indexToWorld(first.grid));
  }
  AffineMap inWorld(const AffineMap& map) const {
    return indexToWorld(second.grid).after(map).after(worldToIndex(first.grid));
  }
};

// The root mean square over the grid's voxels.
double distanceBetween(const AffineMap& one, const AffineMap& other, const Geometry& grid);

// The `count` with the highest merit, best first, without those that lie within a few voxels of a better
// one.
Candidates bestDistinct(Candidates candidates, const Geometry& first, size_t count);

}  // namespace warpix
