#pragma once

// What ITK's readers let pass. Both functions throw Error.

#include <filesystem>

#include "Common/Image.h"

namespace warpix {

// Refuses sizes that overflow, and geometry that gives the voxels no place in space.
void requireSoundHeader(const ImageInfo& info);

// Refuses a TIFF, JPEG, DICOM or text-encoded file that is cut short, where ITK would make up the rest.
void requireWholeFile(const std::filesystem::path& path);

}  // namespace warpix
