#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "Common/IO/Files.h"
#include "Common/IO/StoredPixels.h"

namespace warpix {

struct ImageHeader {
  ImageInfo info;
  std::optional<StoredPixels> stored;  // absent when only ITK can read the pixels
  std::vector<std::pair<std::filesystem::path, ImageInfo>> slices{};  // of a DICOM folder, in order
  std::vector<std::string> warnings{};
};

// Of any format. Errors and warnings name the path, which those of the formats' own readers below do not.
ImageHeader readHeader(const std::filesystem::path& path);

// The path names either file of a pair.
ImageHeader readNiftiHeader(const std::filesystem::path& path);

// For a header that ITK has accepted as `info`. Empty unless the pixels are raw or gzipped, in one file and
// in the order of an Image.
std::optional<StoredPixels> storedNrrdPixels(const std::filesystem::path& path, const ImageInfo& info);

// The one series in a folder of DICOM files, as a volume. Refuses slices that lie on no regular grid. A
// tilted gantry gives a grid whose axes are not at right angles.
ImageHeader readDicomFolderHeader(const std::filesystem::path& folder);
Image readDicomFolderPixels(const ImageHeader& header);

// As naming(), for work on pixels that may lie in a file of their own.
auto namingPixelFile(const std::filesystem::path& path, const StoredPixels& stored, auto work) {
  return naming("read", path, [&] {
    try {
      return work();
    } catch (const Error& problem) {
      if (stored.file == path) throw;
      throw Error("its pixels are in {}: {}", stored.file.string(), problem.what());
    }
  });
}

}  // namespace warpix
