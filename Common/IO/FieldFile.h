#pragma once

#include <filesystem>

#include "Common/Image/Image.h"

namespace warpix {

// As readImage, but NIfTI's fifth axis holds the components whatever the intent code.
Image readDisplacementField(const std::filesystem::path& path);

}  // namespace warpix
