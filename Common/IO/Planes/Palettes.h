#pragma once

#include "Common/IO/Planes/PlaneStack.h"

namespace warpix {

// What the stored values of a stack stand for: themselves, a palette's colours, or calibrated values. It may
// read pixels to tell a label map from a picture.
std::shared_ptr<const ImageSource> meaningOf(std::shared_ptr<const ImageSource> stored,
                                             const PlaneStack& stack, const ReadOptions& options);

// A row of `count` colours that are all 0.
Image emptyPalette(int64_t count, PixelType type, int channels);

}  // namespace warpix
