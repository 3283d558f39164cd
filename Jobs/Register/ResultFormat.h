#pragma once

#include <algorithm>
#include <string>

#include "warpix/ImageInfo.h"

namespace warpix {

// The ending for a result, after the image of this name where that format can hold it. It is never lossy.
std::string resultFormatLike(const std::string& image, const ImageInfo& result, size_t hostMemory);

// Whether a result is made in memory without being asked for.
inline bool isSmallResult(const Geometry& grid, size_t hostMemory) {
  return ImageInfo{grid}.byteCount() <= std::min<size_t>(1 << 30, hostMemory / 4);
}

}  // namespace warpix
