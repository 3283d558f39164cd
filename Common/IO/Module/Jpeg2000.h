#pragma once

#include <string_view>
#include <vector>

#include "Common/IO/Tiff/Jpeg2000Chunk.h"

namespace warpix::formats {

// A strip or tile of a TIFF file, through OpenJPEG. YCbCr becomes RGB.
std::vector<std::byte> decodeJpeg2000(const Jpeg2000Chunk& chunk, std::string_view stored);

}  // namespace warpix::formats
