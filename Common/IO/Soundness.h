#pragma once

// What ITK's readers let pass. All of these throw Error.

#include <filesystem>

#include "Common/Image.h"

namespace warpix {

// Refuses sizes that overflow, and geometry that gives the voxels no place in space.
void requireSoundHeader(const ImageInfo& info);

// Refuses a TIFF, JPEG, PNG, BMP or DICOM file that is cut short, where ITK would crash or make up the rest.
void requireWholeFile(const std::filesystem::path& path);

// The same for pixels that are written out as text.
void requireNumbersInText(const std::filesystem::path& path, size_t count);

}  // namespace warpix
