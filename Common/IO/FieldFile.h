#pragma once

#include <filesystem>

#include "Common/Image/GridTags.h"
#include "Common/Image/Image.h"

namespace warpix {

// As readImage, but NIfTI's fifth axis holds the components whatever the intent code. In stated coordinates
// the vectors are in LPS and mm, like the grid. In ITK's they are the file's numbers.
Image readDisplacementField(const std::filesystem::path& path, Coordinates coordinates = Coordinates::Stated);

}  // namespace warpix
