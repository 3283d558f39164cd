#pragma once

#include <filesystem>
#include <optional>

#include "Common/IO/StoredPixels.h"

namespace warpix {

// For a header that ITK has accepted as `info`. Empty unless the pixels are raw or gzipped, in one file and
// in the order of an Image.
std::optional<StoredPixels> storedNrrdPixels(const std::filesystem::path& path, const ImageInfo& info);

}  // namespace warpix
