#pragma once

#include "Common/Image/Source.h"
#include "warpix/ImageFile.h"

namespace warpix {

// Reads the header alone. The source is named by the path.
Source openImage(const std::filesystem::path& path, const ReadOptions& options = {});

// Throws if the format is unknown or cannot hold such an image. For use before long work.
void checkWritable(const ImageInfo& info, const std::filesystem::path& path);
bool canWrite(const ImageInfo& info, const std::filesystem::path& path);
// Throws if the format is lossy.
void checkKeepsLabels(const std::filesystem::path& path);

}  // namespace warpix
