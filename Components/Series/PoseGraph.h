#pragma once

#include "Components/Series/Poses.h"

namespace warpix {

// The map from one frame's world to another's, as it was measured.
struct Bond {
  int64_t from, to;
  AffineMap map{};
  double strength = 0;  // the lesser of its scores in the two directions
  bool holds = true;    // else the search has found the two unmatched
};

// Moves the poses to where they agree best with all bonds. They must be near it. The anchor's stays, and so
// do those without a bond. The bonds join all others with the anchor.
void balancePoses(std::span<AffineMap> poses, std::span<const Bond> bonds, int64_t anchor, LinearKind kind,
                  const Geometry& grid);

}  // namespace warpix
