#pragma once

// All that ITK does for images. Its readers and writers are not safe in threads, so they take turns.

#include <filesystem>

#include "Common/IO/DicomSlice.h"
#include "Common/IO/ImageHeader.h"

namespace warpix {

ImageHeader readHeaderWithItk(const std::filesystem::path& path);
// Many readers take a file that is cut short without a word, and leave part of the image untouched.
void readPixelsWithItk(const std::filesystem::path& path, const Image& target);
// For files that are known to be DICOM, which spares the search for their format.
DicomSlice readDicomSliceWithItk(const std::filesystem::path& path);
void readDicomPixelsWithItk(const std::filesystem::path& path, const Image& target);
void writeWithItk(const Image& image, const std::filesystem::path& path, bool compress);
// Throws if the name's format is in the module, and that cannot be loaded.
void requireItkWriter(const std::filesystem::path& path);

}  // namespace warpix
