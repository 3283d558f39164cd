// The formats as image sources.

#include "Common/IO/FileSources.h"

#include <mutex>

#include "Common/IO/ImageFile.h"
#include "Common/Image/ReadOptions.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// MetaImage, NIfTI and NRRD, which are read in parts. From the first call for less than the whole, the file
// is held open, so it may be replaced. A compressed one is then inflated into a nameless temporary file.
class StoredSource final : public ImageSource {
 public:
  StoredSource(fs::path path, const ImageInfo& info, StoredPixels stored)
      : path_(std::move(path)), info_(info), stored_(std::move(stored)) {
    // A file that is cut short is reported before any work is done.
    namingPixelFile(path_, stored_, [&] { requireStoredPixels(stored_, info_); });
  }

  const ImageInfo& info(int /*level*/) const override { return info_; }

  Image read(const Region& region, int /*level*/) const override { return pixelsIn(region, stored_); }

  Image readWithGaps(const Region& region, int /*level*/) const override {
    StoredPixels stored = stored_;
    stored.clearsNonFinite = false;
    return pixelsIn(region, stored);
  }

 private:
  Image pixelsIn(const Region& region, const StoredPixels& stored) const {
    return namingPixelFile(path_, stored, [&] {
      std::unique_lock lock(mutex_);
      if (!open_ && region != info_.geometry.whole()) open_.emplace(stored_, info_);
      const RawPixels* open = open_ ? &*open_ : nullptr;
      lock.unlock();
      return open != nullptr ? open->read(region, stored) : readStoredPixels(stored, info_);
    });
  }

  fs::path path_;
  ImageInfo info_;
  StoredPixels stored_;
  mutable std::mutex mutex_;
  mutable std::optional<RawPixels> open_;
};

// The formats that ITK reads, and folders of DICOM slices. The whole is loaded once, and kept.
class WholeFileSource final : public ImageSource {
 public:
  WholeFileSource(fs::path path, const ImageHeader& header)
      : path_(std::move(path)), info_(header.info), load_(header.load) {}

  const ImageInfo& info(int /*level*/) const override { return info_; }
  bool readsParts() const override { return false; }

  // A thread that waits for its parallel loop may take up another task that comes here, and so the lock is
  // not held while loading.
  Image read(const Region& region, int /*level*/) const override {
    std::unique_lock lock(mutex_);
    if (!whole_) {
      lock.unlock();
      Image image = naming("read", path_, std::cref(load_)).withGeometry(info_.geometry);
      lock.lock();
      if (!whole_) whole_ = std::move(image);
    }
    const Image whole = *whole_;
    lock.unlock();
    return crop(whole, region);
  }

 private:
  fs::path path_;
  ImageInfo info_;
  std::function<Image()> load_;
  mutable std::mutex mutex_;
  mutable std::optional<Image> whole_;
};

// A format with a reader of parts and levels of its own.
class PartsSource final : public ImageSource {
 public:
  PartsSource(fs::path path, const ImageHeader& header)
      : path_(std::move(path)),
        infos_(Source(header.parts, "").withGeometry(header.info.geometry).levelInfos()),
        parts_(header.parts) {
    infos_[0] = header.info;
  }

  int levelCount() const override { return parts_->levelCount(); }
  const ImageInfo& info(int level) const override { return infos_.at(level); }
  bool readsParts() const override { return parts_->readsParts(); }

  Image read(const Region& region, int level) const override {
    return naming("read", path_, [&] { return parts_->read(region, level); });
  }

 private:
  fs::path path_;
  std::vector<ImageInfo> infos_;
  std::shared_ptr<const ImageSource> parts_;
};

}  // namespace

std::shared_ptr<const ImageSource> pixelsOf(const fs::path& path, const ImageHeader& header) {
  if (header.stored) return std::make_shared<StoredSource>(path, header.info, *header.stored);
  if (header.parts) return std::make_shared<PartsSource>(path, header);
  return std::make_shared<WholeFileSource>(path, header);
}

Source openImage(const fs::path& path, const ReadOptions& options) {
  const ImageHeader header = readHeader(path, options);
  return withOptions({pixelsOf(path, header), path, header.warnings}, options);
}

}  // namespace warpix
