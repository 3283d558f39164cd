#pragma once

// From the stored samples of DICOM frames to the values that they stand for.

#include "Common/Base/Error.h"
#include "Common/IO/Dicom/Frames.h"
#include "Common/Image/Image.h"

namespace warpix {

// The frames on a grid, in a pixel type that holds all their values. For labels, a palette is not applied.
ImageInfo dicomInfoOf(const std::vector<DicomFrame>& frames, const Geometry& grid, bool asLabels);

// Each frame becomes a plane. The errors name the file, if `namesFiles`.
Image readDicomValues(const std::vector<DicomFrame>& frames, const ImageInfo& info, bool namesFiles);

// Puts the name of one of a folder's files before what goes wrong.
auto namingSlice(const std::filesystem::path& file, auto work) try {
  return work();
} catch (const Error& problem) {
  throw Error("{}: {}", file.filename().string(), problem.what());
}

}  // namespace warpix
