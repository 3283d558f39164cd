#pragma once

#include <filesystem>

#include "Common/Parameters/ParameterMap.h"
#include "warpix/ImageInfo.h"

namespace warpix {

// Refuses the Size of a transform file if this result on it fits neither the disk nor, where the format needs
// that, the memory.
void checkResultSize(const ParameterMap& keys, const ImageInfo& result, const std::filesystem::path& path,
                     bool compresses);

}  // namespace warpix
