#pragma once

// MetaImage, but for the fields that ITK parses. Its library overruns buffers on damaged files, and has to
// run in this process.

#include "Common/IO/ImageHeader.h"

namespace warpix {

// Refuses a header that ITK could not parse safely. Gives its length.
size_t checkedMetaHeaderLength(const std::filesystem::path& path);

// The fields that say how the pixels are stored.
struct MetaStorage {
  std::string dataFile;  // "LOCAL", a name, "LIST" or a pattern of names
  size_t headerLength = 0;
  int64_t skipped = 0;  // bytes before the pixels of a data file, or -1 if they are its last
  PixelType type = PixelType::UInt8;
  bool isText = false, isCompressed = false, isBigEndian = false;
};

ImageHeader metaImageHeader(const std::filesystem::path& path, const ImageInfo& info,
                            const MetaStorage& storage);

}  // namespace warpix
