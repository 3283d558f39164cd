#pragma once

#include <filesystem>

#include "Common/Image/FrameStack.h"
#include "warpix/ReadOptions.h"

namespace warpix {

// The files of a folder that may be frames, in no order. None for a folder that is one image, as of DICOM or
// Zarr.
std::vector<std::filesystem::path> frameFilesIn(const std::filesystem::path& folder);

// An image whose last axis counts frames, or a folder with a file for each. Reads the headers alone. Throws
// Error.
FrameStack openSeries(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace warpix
