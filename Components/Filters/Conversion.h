#pragma once

#include "Common/Compute/Volume.h"
#include "Common/Image/Image.h"

namespace warpix {

// A one-channel image in its own pixel type, which is the least to upload. Natively it is not copied.
// Devices need not have doubles, so those are narrowed to float first.
Volume shareImage(Backend& backend, const Image& image);

enum class Fractions { Keep, Drop, DropAfterFilter };

// A float copy. Dropping the fractions imitates elastix's integer internal pixel types.
Volume toFloatVolume(Backend& backend, const Volume& volume, Fractions fractions = Fractions::Keep);

Image downloadImage(Backend& backend, const Volume& volume);

}  // namespace warpix
