#include "Common/Image/Source.h"

#include <stdexcept>

#include "Common/Image/Regions.h"
#include "Common/Image/Space.h"

namespace warpix {
namespace {

class MemorySource final : public ImageSource {
 public:
  explicit MemorySource(std::vector<Image> levels) : levels_(std::move(levels)) {}

  int levelCount() const override { return static_cast<int>(levels_.size()); }
  const ImageInfo& info(int level) const override { return levels_.at(level).info(); }
  Image read(const Region& region, int level) const override { return crop(levels_[level], region); }
  bool isInMemory() const override { return true; }

 private:
  std::vector<Image> levels_;
};

}  // namespace

Source::Source(std::shared_ptr<const ImageSource> pixels, std::string name, std::vector<std::string> warnings)
    : pixels_(std::move(pixels)),
      info_(pixels_->info(0)),
      name_(std::move(name)),
      warnings_(std::move(warnings)) {}

Source::Source(Image image, std::string name) : Source(std::vector{std::move(image)}, std::move(name)) {}

Source::Source(std::vector<Image> levels, std::string name)
    : Source(std::make_shared<MemorySource>(std::move(levels)), std::move(name)) {}

Source Source::atLevel(int level) const {
  if (level < 0 || level >= levelCount()) throw std::out_of_range("An image source has no such level.");
  Source other = *this;
  other.level_ = level;
  other.info_ = pixels_->info(level);
  const Geometry &stored = pixels_->info(level_).geometry, &placed = info_.geometry;
  if (placed == stored) return other;
  Geometry& grid = other.info_.geometry;
  const Vector origin = indexToWorld(placed)(worldToIndex(stored)(indexToWorld(grid).offset));
  for (int axis = 0; axis < std::min(grid.dimension, spaceAxes); ++axis) {
    grid.origin[axis] = origin[axis];
    grid.spacing[axis] *= placed.spacing[axis] / stored.spacing[axis];
  }
  grid.direction = placed.direction;
  return other;
}

std::vector<ImageInfo> Source::levelInfos() const {
  std::vector<ImageInfo> infos(levelCount(), info_);
  for (int level = 0; level < levelCount(); ++level) {
    if (level != level_) infos[level].geometry = atLevel(level).info().geometry;
  }
  return infos;
}

Image Source::read(const Region& region) const {
  requireInside(region, info_.geometry.size);
  return pixels_->read(region, level_).withGeometry(info_.geometry.cropped(region));
}

Image Source::readWithGaps(const Region& region) const {
  requireInside(region, info_.geometry.size);
  return pixels_->readWithGaps(region, level_).withGeometry(info_.geometry.cropped(region));
}

Source Source::withGeometry(const Geometry& geometry) const {
  if (geometry.size != info_.geometry.size) throw std::invalid_argument("An image source keeps its size.");
  Source placed = *this;
  placed.info_.geometry = geometry;
  return placed;
}

}  // namespace warpix
