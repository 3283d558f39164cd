#pragma once

#include <string>
#include <vector>

#include "Common/Image/Image.h"

namespace warpix {

// Gives regions of an image's levels, from memory or from a file. Level 0 has the full resolution. The
// methods throw Error, and may be called from several threads at once.
class ImageSource {
 public:
  virtual ~ImageSource() = default;

  virtual int levelCount() const { return 1; }
  virtual const ImageInfo& info(int level) const = 0;
  // The region lies within the level. The result may share the source's pixels.
  virtual Image read(const Region& region, int level) const = 0;
  // With the NaN and infinite values that read() gives as 0 in some formats.
  virtual Image readWithGaps(const Region& region, int level) const { return read(region, level); }
  virtual bool isInMemory() const { return false; }
  virtual bool readsParts() const { return true; }  // without loading the whole
};

// One level of an ImageSource as a value, with its place and its name for messages. Copies share all that has
// been read.
class Source {
 public:
  Source(std::shared_ptr<const ImageSource> pixels, std::string name, std::vector<std::string> warnings = {});
  explicit Source(Image image, std::string name = "the image");
  Source(std::vector<Image> levels, std::string name);

  const ImageInfo& info() const { return info_; }
  const std::string& name() const { return name_; }
  // What the user should know about a file's header. Each names the file.
  const std::vector<std::string>& warnings() const { return warnings_; }
  bool isInMemory() const { return pixels_->isInMemory(); }
  bool readsParts() const { return pixels_->readsParts(); }
  bool operator==(const Source& other) const {
    return pixels_ == other.pixels_ && info_.geometry == other.info_.geometry;
  }

  int levelCount() const { return pixels_->levelCount(); }
  Source atLevel(int level) const;  // it lies on this one as it does in the ImageSource

  Image read(const Region& region) const;
  Image readWithGaps(const Region& region) const;
  Image readWithGaps() const { return readWithGaps(info_.geometry.whole()); }

  Source loaded() const { return Source(read(info_.geometry.whole()), name_); }
  // The same pixels, placed elsewhere. The size along each axis must not change.
  Source withGeometry(const Geometry& geometry) const;
  std::vector<ImageInfo> levelInfos() const;

 private:
  std::shared_ptr<const ImageSource> pixels_;
  int level_ = 0;
  ImageInfo info_;
  std::string name_;
  std::vector<std::string> warnings_;
};

}  // namespace warpix
