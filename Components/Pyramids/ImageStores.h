#pragma once

#include <list>
#include <vector>

#include "Common/Image/Mask.h"
#include "Components/Pyramids/LevelStore.h"

namespace warpix {

// The pyramid levels of a job's images, on each back end that has been asked for one.
class ImageStores {
 public:
  explicit ImageStores(Backend& native) : native_(native) {}

  // The level on `backend`, though it is made natively if the pyramid asks for that. An image that is
  // given twice, as a series is, has its levels once.
  Volume level(Backend& backend, const Image& image, const Pyramid& pyramid, int level, Fractions fractions) {
    Backend& maker = pyramid.mayUseDevice && crowded_ == nullptr ? backend : native_;
    LevelStore& store = storeOf(maker, image);
    const std::vector<PyramidStep>& steps = pyramid.levels[level].steps;
    Backend* helper = pyramid.mayUseDevice ? crowded_ : nullptr;
    if (helper == &backend) {
      if (const auto direct = store.levelInSlabs(backend, steps, fractions)) return *direct;
    }
    Volume volume = store.level(steps, fractions, helper);
    if (&maker == &backend) return volume;
    const Buffer uploaded = backend.allocate(volume.pixels.size());
    backend.write(uploaded, {volume.pixels.host<std::byte>(), volume.pixels.size()});
    return {volume.geometry, uploaded};
  }

  // For a device without room for whole originals and their filtering. Until clear(), it keeps nothing, and
  // gets the originals in slabs.
  void keepOnHost(Backend& device) {
    stores_.remove_if([&](const Entry& entry) { return entry.maker == &device; });
    crowded_ = &device;
  }

  // For an image whose gaps have been filled: the voxels that metrics may use.
  void setKnownVoxels(const Image& image, const Mask& known) { known_.emplace_back(image, known); }
  const Mask* knownVoxelsOf(const Image& image) const {
    for (const auto& [own, known] : known_) {
      if (own.storage() == image.storage()) return &known;
    }
    return nullptr;
  }

  void trim(bool keepsAny) {
    for (Entry& entry : stores_) entry.store.trim(keepsAny);
  }

  // The image as it went to that back end, if it is there. Like all images here it has no gaps.
  const Volume* originalOf(const Backend& backend, const Image& image) const {
    for (const Entry& entry : stores_) {
      if (entry.maker == &backend && entry.image.storage() == image.storage() &&
          entry.image.pixelType() == image.pixelType() && entry.image.bytes().size() == image.bytes().size())
        return &entry.store.original();
    }
    return nullptr;
  }

  // After the last stage. The image that the result is made of stays, unless that needs the memory.
  void keepOnly(const Image& image) {
    trim(false);
    stores_.remove_if([&](const Entry& entry) { return entry.image.storage() != image.storage(); });
    stores_.remove_if([&](const Entry& entry) {
      return entry.store.original().pixels.size() > entry.maker->availableMemory() / 32;
    });
  }

  void clear() {
    stores_.clear();
    crowded_ = nullptr;
  }

 private:
  struct Entry {
    Backend* maker;
    Image image;
    LevelStore store;
  };

  LevelStore& storeOf(Backend& maker, const Image& image) {
    for (Entry& entry : stores_) {
      if (entry.maker == &maker && entry.image.storage() == image.storage() &&
          entry.image.geometry() == image.geometry())
        return entry.store;
    }
    return stores_.emplace_back(Entry{&maker, image, {maker, image}}).store;
  }

  Backend& native_;
  Backend* crowded_ = nullptr;
  std::list<Entry> stores_;
  std::vector<std::pair<Image, Mask>> known_;
};

}  // namespace warpix
