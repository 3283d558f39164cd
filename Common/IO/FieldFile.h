#pragma once

#include <filesystem>

#include "Common/Image/GridTags.h"
#include "Common/Image/Source.h"
#include "Common/Image/Space.h"

namespace warpix {

// As openImage, but NIfTI's fifth axis holds the components whatever the intent code. In stated coordinates
// the vectors are in LPS and mm, like the grid. In ITK's they are the file's numbers.
Source openDisplacementField(const std::filesystem::path& path,
                             Coordinates coordinates = Coordinates::Stated);

// From the components of a displacement in a NRRD file to LPS and mm.
Matrix nrrdVectorsToLps(const std::filesystem::path& path);

}  // namespace warpix
