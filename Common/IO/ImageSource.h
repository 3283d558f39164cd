#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "Common/Image/Image.h"

namespace warpix {

// An image that is taken part by part, from memory or from a file. Copies share all that has been read.
// The methods throw Error, and may be called from several threads at once.
class ImageSource {
 public:
  explicit ImageSource(Image image);
  // Reads the header alone.
  explicit ImageSource(std::filesystem::path path);

  const ImageInfo& info() const { return info_; }
  // What the user should know about the header. Each names the file.
  const std::vector<std::string>& warnings() const;
  bool isInMemory() const;
  // Whether a part can be had without loading the whole: from memory, MetaImage, NIfTI and NRRD.
  bool readsParts() const;

  // The result may share the source's pixels. At the first call for less than the whole, a compressed file is
  // inflated into a nameless temporary file. Without readsParts(), the whole is loaded once and kept.
  Image read(const Region& region) const;

  // The whole, with the NaN and infinite values of a NIfTI file, which otherwise read as 0.
  Image readWithGaps() const;

  ImageSource loaded() const;
  // The same pixels, placed elsewhere. The size along each axis must not change.
  ImageSource withGeometry(const Geometry& geometry) const;

 private:
  class Pixels;

  std::shared_ptr<Pixels> pixels_;
  ImageInfo info_;
};

}  // namespace warpix
