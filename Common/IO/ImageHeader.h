#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "Common/IO/Files.h"
#include "Common/IO/StoredPixels.h"
#include "Common/Image/GridTags.h"
#include "Common/Image/Source.h"
#include "warpix/ReadOptions.h"

namespace warpix {

struct ImageHeader {
  ImageInfo info;  // placed as the file's author meant it, in mm and seconds
  // One of these three gives the pixels. Their errors do not name the path, and their geometry does not
  // count.
  std::optional<StoredPixels> stored{};
  std::shared_ptr<const ImageSource> parts{};
  std::function<Image()> load{};
  GridTags tags{};
  std::vector<std::string> warnings{};
};

// Of any format. Errors and warnings name the path, which those of the formats' own readers below do not.
ImageHeader readHeader(const std::filesystem::path& path, const ReadOptions& options = {});

// Of a TIFF file, a palette image or a folder of planes. Nothing for any other path.
std::optional<ImageHeader> readPictureHeader(const std::filesystem::path& path, const ReadOptions& options);

// Of a file or a DICOM folder that ITK or GDCM reads.
ImageHeader readForeignHeader(const std::filesystem::path& path, const ReadOptions& options = {});
// Corrects such a header where ITK passes over the file's units or mistakes its axes.
void heedStatedGeometry(const std::filesystem::path& path, ImageHeader& header);

// Of a DICOM file, or of the one series in a folder of them.
ImageHeader readDicomHeader(const std::filesystem::path& path, const ReadOptions& options);

// The path names either file of a pair.
ImageHeader readNiftiHeader(const std::filesystem::path& path);

ImageHeader readNrrdHeader(const std::filesystem::path& path);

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
