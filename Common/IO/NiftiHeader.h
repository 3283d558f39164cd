#pragma once

// NIfTI-1, NIfTI-2 and Analyze, by the rules of ITK 5.4. ITK 5.2 lacks NIfTI-2, skewed sforms, displacements
// and the units of the origin, and keeps silent where a header contradicts itself. All of these throw Error.

#include <filesystem>
#include <string_view>

#include "Common/IO/ImageHeader.h"

namespace warpix {

// The path names either file of a pair.
ImageHeader readNiftiHeader(const std::filesystem::path& path);

// From the header's bytes, which a single file follows with the pixels. Their file is left unnamed.
ImageHeader parseNiftiHeader(std::string_view bytes, bool isSingleFile);

}  // namespace warpix
