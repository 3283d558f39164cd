#pragma once

// What ITK does in this process, which is for MetaImage and NIfTI. Its readers and writers are not safe
// in threads, so they take turns.

#include <filesystem>

#include "Common/IO/ImageHeader.h"

namespace warpix {

ImageHeader readMetaImageHeader(const std::filesystem::path& path);
// Writes NIfTI.
void writeWithItk(const Image& image, const std::filesystem::path& path, bool compress);

}  // namespace warpix
