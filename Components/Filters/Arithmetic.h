#pragma once

#include "Common/Compute/Backend.h"
#include "Common/Image/PixelType.h"

namespace warpix {

enum class Operation { Add, Subtract, Multiply };

// Of `count` values in each buffer. Integers saturate. For doubles, a device must have them.
Buffer combinePixels(Backend& backend, Operation operation, const Buffer& first, const Buffer& second,
                     PixelType type, int64_t count);

}  // namespace warpix
