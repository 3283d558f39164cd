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

// The warnings start with the path.
ImageHeader readHeader(const std::filesystem::path& path);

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
