#pragma once

#include <filesystem>

#include "Common/Image/Image.h"

namespace warpix {

// An image of one channel as it is, or a colour image's luminance in float. Throws Error for all others.
Image scalarImageOf(const Image& image, const std::filesystem::path& nameForMessages);

}  // namespace warpix
