#include "Common/IO/ImageSource.h"

#include <mutex>
#include <stdexcept>

#include "Common/IO/ImageFile.h"
#include "Common/IO/ImageHeader.h"
#include "Common/Image/Regions.h"
#include "Common/Image/Runs.h"

namespace warpix {

class ImageSource::Pixels {
 public:
  explicit Pixels(Image image) : header_{image.info(), std::nullopt}, whole_(std::move(image)) {}

  explicit Pixels(std::filesystem::path path)
      : path_(std::move(path)), header_(naming("read", path_, [&] { return readHeader(path_); })) {
    // A file that is cut short is reported before any work is done.
    if (const std::optional<StoredPixels>& stored = header_.stored)
      namingPixelFile(path_, *stored, [&] { requireStoredPixels(*stored, info()); });
  }

  const ImageInfo& info() const { return header_.info; }
  const std::vector<std::string>& warnings() const { return header_.warnings; }
  bool isInMemory() const { return path_.empty(); }
  bool readsParts() const { return isInMemory() || header_.stored; }

  Image read(const Region& region) {
    requireInside(region, info().geometry.size);
    if (!header_.stored) return crop(whole(), region);
    const StoredPixels& stored = *header_.stored;
    return namingPixelFile(path_, stored, [&] {
      if (region == info().geometry.whole()) return readStoredPixels(stored, info());
      return stored.isCompressed ? inflated(stored).read(region) : RawPixels(stored, info()).read(region);
    });
  }

  Image readWithGaps() {
    if (!header_.stored) return whole();
    StoredPixels stored = *header_.stored;
    stored.clearsNonFinite = false;
    return namingPixelFile(path_, stored, [&] { return readStoredPixels(stored, info()); });
  }

 private:
  // A thread that waits for its parallel loop may take up another task that calls read(), and so the lock is
  // not held while loading.
  Image whole() {
    if (const std::scoped_lock lock(mutex_); whole_) return *whole_;
    Image image = readImage(path_);
    if (image.geometry().size != info().geometry.size || image.bytes().size() != info().byteCount()) {
      throw Error("Cannot read {}: it changed while it was in use. Run again.", path_.string());
    }
    const std::scoped_lock lock(mutex_);
    if (!whole_) whole_ = std::move(image);
    return *whole_;
  }

  const RawPixels& inflated(const StoredPixels& stored) {
    const std::scoped_lock lock(mutex_);
    if (!inflated_) inflated_ = std::make_unique<RawPixels>(stored, info());
    return *inflated_;
  }

  std::filesystem::path path_;
  ImageHeader header_;
  std::mutex mutex_;
  std::optional<Image> whole_;
  std::unique_ptr<RawPixels> inflated_;
};

ImageSource::ImageSource(Image image)
    : pixels_(std::make_shared<Pixels>(std::move(image))), info_(pixels_->info()) {}

ImageSource::ImageSource(std::filesystem::path path)
    : pixels_(std::make_shared<Pixels>(std::move(path))), info_(pixels_->info()) {}

const std::vector<std::string>& ImageSource::warnings() const { return pixels_->warnings(); }

bool ImageSource::isInMemory() const { return pixels_->isInMemory(); }

bool ImageSource::readsParts() const { return pixels_->readsParts(); }

Image ImageSource::read(const Region& region) const {
  return pixels_->read(region).withGeometry(info_.geometry.cropped(region));
}

Image ImageSource::readWithGaps() const { return pixels_->readWithGaps().withGeometry(info_.geometry); }

ImageSource ImageSource::loaded() const { return ImageSource(read(info_.geometry.whole())); }

ImageSource ImageSource::withGeometry(const Geometry& geometry) const {
  if (geometry.size != info_.geometry.size) throw std::invalid_argument("An image source keeps its size.");
  ImageSource placed = *this;
  placed.info_.geometry = geometry;
  return placed;
}

}  // namespace warpix
