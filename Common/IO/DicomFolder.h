#pragma once

// The one series in a folder of DICOM files, as a volume. Both functions throw Error.

#include <filesystem>

#include "Common/IO/ImageHeader.h"

namespace warpix {

// Refuses slices that lie on no regular grid. A tilted gantry gives a grid whose axes are not at right
// angles.
ImageHeader readDicomFolderHeader(const std::filesystem::path& folder);

Image readDicomFolderPixels(const ImageHeader& header);

}  // namespace warpix
