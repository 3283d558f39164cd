#pragma once

#include "Common/IO/ImageHeader.h"

namespace warpix {

// The pixels that a header describes. Throws Error if a file is cut short.
std::shared_ptr<const ImageSource> pixelsOf(const std::filesystem::path& path, const ImageHeader& header);

}  // namespace warpix
