#pragma once

// MetaImage and NIfTI are written here: ITK's writers are slower, and keep silent about a full disk.

#include <string_view>

#include "Common/IO/Files.h"
#include "Common/Image.h"

namespace warpix {

void writeMetaImage(const Image& image, const Draft& draft, std::string_view ending, bool compress);
// The ending alone decides on compression.
void writeNifti(const Image& image, const Draft& draft, std::string_view ending);

}  // namespace warpix
