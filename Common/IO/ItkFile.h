#pragma once

// All that ITK does for images. Its readers and writers are not safe in threads, so they take turns.

#include <filesystem>
#include <map>

#include "Common/IO/ImageHeader.h"

namespace warpix {

// The file that this thread has in one of ITK's readers, or null. The libraries behind those abort on some
// damaged files, and a program can then still name the cause.
inline thread_local const char* fileInForeignReader = nullptr;

// The header of one DICOM file.
struct DicomSlice {
  std::filesystem::path file;
  ImageInfo info;                           // as ITK reads the file by itself, rescaled
  std::map<std::string, std::string> tags;  // as text, by names such as "0020|0032"
};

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
