#pragma once

// What ITK's readers let pass. All of these throw Error.

#include <filesystem>

#include "Common/Image/Image.h"

namespace warpix {

// Refuses sizes that overflow, and geometry that gives the voxels no place in space.
void requireSoundHeader(const ImageInfo& info);

// Refuses a TIFF, JPEG, PNG, BMP or DICOM file that is cut short, where ITK would crash or make up the rest.
void requireWholeFile(const std::filesystem::path& path);

// Refuses a header that claims more pixels than a file of this size could hold, before memory is taken for
// them.
void requirePlausibleSize(const std::filesystem::path& path, const ImageInfo& info);

// Also refuses a DICOM file that is cut short.
enum class DicomContent { NotDicom, NoPixels, Pixels };
DicomContent dicomContentOf(const std::filesystem::path& path);

// Refuses a file whose pixels are written out as text, and are too few.
void requireNumbersInText(const std::filesystem::path& path, size_t count);

}  // namespace warpix
