#pragma once

#include "warpix/Geometry.h"

namespace warpix {

// A grid as a registration and its transform see it under this value of UseDirectionCosines.
inline Geometry asPlaced(const Geometry& grid, bool usesDirectionCosines) {
  return usesDirectionCosines ? grid : grid.withoutDirection();
}

}  // namespace warpix
