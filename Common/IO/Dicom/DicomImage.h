#pragma once

#include "Common/IO/ImageHeader.h"

namespace warpix {

// A DICOM file, or the one series in a folder of them. Errors and warnings do not name the path.
ImageHeader readDicomHeader(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace warpix
