#pragma once

#include <string_view>

#include "Common/Image/Image.h"

namespace warpix {

// An image of one channel as it is, or a colour image's luminance in float. Throws Error for all others.
Image scalarImageOf(const Image& image, std::string_view name);

}  // namespace warpix
