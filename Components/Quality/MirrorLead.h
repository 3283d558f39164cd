#pragma once

#include "Components/Quality/Thumbnails.h"

namespace warpix {

// For a run without a search for its start. A nearly symmetric object passes for its mirror image by every
// other test. This gives the score of an affine fit of the fixed image's mirror image, over that of the image
// itself. It is 0 unless the image is nearly symmetric across one of its axes.
double mirrorLeadOf(const Thumbnails& images);

}  // namespace warpix
