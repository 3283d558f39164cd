#pragma once

#include <filesystem>
#include <limits>
#include <string_view>
#include <vector>

#include "Common/Base/Error.h"
#include "Common/Image/Image.h"

namespace warpix {

// A format that can be written, and what it holds. ITK's writers silently spoil much of what lies outside.
struct Format {
  enum class Writer { MetaImage, Nifti, Nrrd, Tiff, Zarr, Itk };

  std::string_view name;
  std::vector<std::string_view> endings;
  std::vector<PixelType> types{};  // empty for all
  std::vector<int> channels{};     // empty for all
  int fewestAxes = 1;
  int mostAxes = maxAxes;
  int64_t longestAxis = std::numeric_limits<int>::max();
  Writer writer = Writer::Itk;
  bool isBuiltIn = false;        // needs no module
  bool needsByteColour = false;  // several channels must be 8-bit colours
  bool readsBackExactly = true;
  bool isLossy = false;
};

struct FileKind {
  const Format* format = nullptr;  // null for an unknown ending
  std::string_view ending;         // in lower case

  bool is(std::string_view formatName) const { return format != nullptr && format->name == formatName; }
};

FileKind kindOf(const std::filesystem::path& path);
// A shell completes the name of an image that is a folder with one.
std::filesystem::path withoutLastSlash(const std::filesystem::path& path);

inline bool isLossy(const std::filesystem::path& path) {
  const Format* format = kindOf(path).format;
  return format != nullptr && format->isLossy;
}

// Throws if the ending is unknown or its format cannot hold the image.
FileKind writableKind(const ImageInfo& info, const std::filesystem::path& path);

// Throws for such as s3://bucket/brain.zarr.
void refuseUrl(const std::filesystem::path& path);

Error unrecognisedFile(const std::filesystem::path& path);

}  // namespace warpix
