#pragma once

#include "Common/IO/ImageHeader.h"
#include "Common/Image/Space.h"

namespace warpix {

ImageHeader readNrrdHeader(const std::filesystem::path& path);

// From the components of a displacement in such a file to LPS and mm.
Matrix nrrdVectorsToLps(const std::filesystem::path& path);

}  // namespace warpix
