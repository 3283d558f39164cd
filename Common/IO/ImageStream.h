#pragma once

#include <filesystem>
#include <memory>

#include "Common/Image/Image.h"

namespace warpix {

// An image file that is written part by part. It takes shape aside and appears at commit(); without that,
// nothing is left. The methods throw Error.
class ImageStream {
 public:
  // True for uncompressed MetaImage and NIfTI.
  static bool supports(const std::filesystem::path& path, bool compress);

  // Claims the disk space, where the file system can.
  ImageStream(const ImageInfo& info, const std::filesystem::path& path);
  ~ImageStream();

  // Parts have the image's pixel type and channels. They may come in any order, from any thread, and overlap.
  // Voxels that no part covers are 0.
  void write(const Image& part, const Index& start);
  void commit();

 private:
  struct Files;

  ImageInfo info_;
  std::filesystem::path path_;
  std::unique_ptr<Files> files_;
};

}  // namespace warpix
