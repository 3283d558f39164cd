#pragma once

#include "Components/Filters/Planes.h"

namespace warpix {

// Over the window of 2 * radius + 1 voxels, with repeated edges: the means of reals, or the sums of digits.
Planes windowMeans(Backend& backend, Planes planes, const Index& radius);

}  // namespace warpix
