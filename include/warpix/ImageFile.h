#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "warpix/Image.h"
#include "warpix/ReadOptions.h"

namespace warpix {

// These may be called from several threads at once. A folder of DICOM, TIFF or PNG files is one image.

// Reads the header alone.
ImageInfo readImageInfo(const std::filesystem::path& path, const ReadOptions& options = {});

// Keeps the file's pixel type and channels.
Image readImage(const std::filesystem::path& path, const ReadOptions& options = {});

// The name's ending selects the format. The file is whole or absent, and so is a separate data file.
// Returns a warning if the format has lost where the voxels lie.
std::optional<std::string> writeImage(const Image& image, const std::filesystem::path& path,
                                      bool compress = false);

}  // namespace warpix
