#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "Common/Image/Image.h"

namespace warpix {

class PartWriter;

struct StreamOptions {
  bool compresses = false;
  bool keepsLabels = false;  // coarser levels then take values that exist, and no means
};

// An image file that is written part by part. It takes shape aside and appears at commit(); without that,
// nothing is left. The methods throw Error.
class ImageStream {
 public:
  static bool supports(const std::filesystem::path& path, bool compress);

  // Claims the disk space, where the file system can and the size is known.
  ImageStream(const ImageInfo& info, const std::filesystem::path& path, const StreamOptions& options = {});
  ~ImageStream();

  // Parts that begin and end on multiples of this, or at the image's end, are written soonest.
  Index tileShape() const;
  // Parts have the image's pixel type and channels. They may come in any order, from any thread, and overlap.
  // Voxels that no part covers are 0.
  void write(const Image& part, const Index& start);
  // Returns a warning if the format has lost where the voxels lie.
  std::optional<std::string> commit();

 private:
  ImageInfo info_;
  std::filesystem::path path_;
  std::unique_ptr<PartWriter> writer_;
};

}  // namespace warpix
