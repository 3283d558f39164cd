#pragma once

#include <map>

#include "Components/Pyramids/LevelStore.h"

namespace warpix {

// A job's two images, with their pyramid levels on each back end that has been asked for one.
class ImageStores {
 public:
  ImageStores(Image fixed, Image moving, Backend& native)
      : fixed_(std::move(fixed)), moving_(std::move(moving)), native_(native) {}

  // The level on `backend`, though it is made natively if the pyramid asks for that.
  Volume level(Backend& backend, Side side, const Pyramid& pyramid, int level, Fractions fractions) {
    Backend& maker = pyramid.mayUseDevice ? backend : native_;
    LevelStore& store =
        stores_.try_emplace({&maker, side}, maker, side == Side::Fixed ? fixed_ : moving_).first->second;
    Volume volume = store.level(pyramid.levels[level].steps, fractions);
    if (&maker == &backend) return volume;
    const Buffer uploaded = backend.allocate(volume.pixels.size());
    backend.write(uploaded, {volume.pixels.host<std::byte>(), volume.pixels.size()});
    return {volume.geometry, uploaded};
  }

  void trim(bool keepsAny) {
    for (auto& [key, store] : stores_) store.trim(keepsAny);
  }

  void clear() { stores_.clear(); }

 private:
  Image fixed_, moving_;
  Backend& native_;
  std::map<std::pair<Backend*, Side>, LevelStore> stores_;
};

}  // namespace warpix
