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
    Backend& maker = pyramid.mayUseDevice ? backend : native_;
    LevelStore& store = storeOf(maker, image);
    Volume volume = store.level(pyramid.levels[level].steps, fractions);
    if (&maker == &backend) return volume;
    const Buffer uploaded = backend.allocate(volume.pixels.size());
    backend.write(uploaded, {volume.pixels.host<std::byte>(), volume.pixels.size()});
    return {volume.geometry, uploaded};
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

  void clear() { stores_.clear(); }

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
  std::list<Entry> stores_;
  std::vector<std::pair<Image, Mask>> known_;
};

}  // namespace warpix
