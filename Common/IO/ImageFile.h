#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "Common/Image/Image.h"

namespace warpix {

// All of these throw Error, and may be called from several threads at once. A folder of DICOM files is
// read as one image. ImageSource has the warnings about a header.

// Reads the header alone.
ImageInfo readImageInfo(const std::filesystem::path& path);

// Keeps the file's pixel type and channels.
Image readImage(const std::filesystem::path& path);

// As readImage, but NIfTI's fifth axis holds the components whatever the intent code.
Image readDisplacementField(const std::filesystem::path& path);

// The name's ending selects the format. The file is whole or absent, and so is a separate data file.
// Returns a warning if the format has lost where the voxels lie.
std::optional<std::string> writeImage(const Image& image, const std::filesystem::path& path,
                                      bool compress = false);

// Throws if the format is unknown or cannot hold such an image. For use before long work.
void checkWritable(const ImageInfo& info, const std::filesystem::path& path);

}  // namespace warpix
