#pragma once

// What ITK's readers let pass. All of these throw Error.

#include <filesystem>

#include "Common/Image/Image.h"

namespace warpix {

// Refuses sizes that overflow, and geometry that gives the voxels no place in space.
void requireSoundHeader(const ImageInfo& info);

// Refuses a BMP file that is cut short, where ITK would make up the rest.
void requireWholeFile(const std::filesystem::path& path);

// Refuses a header that claims more pixels than so many bytes could hold, before memory is taken for them.
// Small images pass, since a blank one may take next to nothing.
constexpr size_t bestCompression = 10000;
void requirePlausibleSize(const ImageInfo& info, size_t storedBytes, size_t bestRatio);

// The four letters after the preamble, which old files lack.
bool hasDicomMark(const std::filesystem::path& path);

// Also refuses a DICOM file that is cut short.
enum class DicomContent { NotDicom, NoPixels, Pixels };
DicomContent dicomContentOf(const std::filesystem::path& path);

// Refuses a file whose pixels are written out as text, and are too few.
void requireNumbersInText(const std::filesystem::path& path, size_t count);

}  // namespace warpix
