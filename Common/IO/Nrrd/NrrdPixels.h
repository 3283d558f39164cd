#pragma once

#include "Common/IO/ImageHeader.h"
#include "Common/IO/Nrrd/NrrdFields.h"

namespace warpix {

// Which of a file's axes is which of the image's.
struct NrrdAxes {
  std::vector<int64_t> sizes;     // in the file's order
  std::optional<int> channels{};  // the one that holds a voxel's values
  int firstChannel = 0;           // a masked tensor starts with its confidence, which is dropped
  std::vector<int> ofImage{};
};

// Gives a header that has its info the way to its pixels. Throws Error.
void findNrrdPixels(const NrrdFields& fields, const NrrdAxes& axes, ImageHeader& header);

}  // namespace warpix
