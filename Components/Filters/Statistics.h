#pragma once

#include "Common/Compute/Frames.h"
#include "Common/Compute/Volume.h"

namespace warpix {

struct ValueRange {
  double min = 0, max = 0;
  double mean = 0;  // not finite if any value is not
  bool isEmpty = true;
};

// Over the voxels of a float volume whose centres are in the mask.
ValueRange valueRangeOf(Backend& backend, const Volume& volume, const StoredMask& mask);

}  // namespace warpix
