#pragma once

// What callers hand in has passed no reader's checks. These throw Error.

#include "Common/Image/Source.h"

namespace warpix {

void checkAxisCount(int64_t axes);
ImageInfo checked(const ImageInfo& info);
// Also that it has a place in the world. `name` begins the message.
Geometry checked(const Geometry& grid, std::string_view name);
Source checked(const Image& image, const std::string& name);

}  // namespace warpix
