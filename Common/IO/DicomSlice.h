#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "warpix/ImageInfo.h"

namespace warpix {

// The header of one DICOM file.
struct DicomSlice {
  std::filesystem::path file;
  ImageInfo info;                           // as ITK reads the file by itself, rescaled
  std::map<std::string, std::string> tags;  // as text, by names such as "0020|0032"
};

}  // namespace warpix
