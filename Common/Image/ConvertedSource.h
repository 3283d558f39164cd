#pragma once

#include <functional>

#include "Common/Image/Source.h"

namespace warpix {

// Passes each region through `convert` as it is read. That keeps the voxels, and gives them these values.
Source convertedSource(const Source& given, PixelType type, int channels,
                       std::function<Image(const Image&)> convert);

}  // namespace warpix
