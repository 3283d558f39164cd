#pragma once

#include <optional>

#include "Common/Image/Image.h"
#include "Common/Image/Space.h"

namespace warpix {

// A set of voxels on a grid of its own. Copies share the voxels.
class Mask {
 public:
  // Non-zero voxels are inside, except NaN. An alpha channel is ignored.
  explicit Mask(const Image& anyPixelType);

  const Image& image() const { return image_; }  // UInt8, 0 or 1
  const Geometry& geometry() const { return image_.geometry(); }

  // Whether the nearest voxel exists and is inside.
  bool contains(const Vector& world) const;

  // In the mask's voxels; nothing if the mask is empty.
  std::optional<Region> boundingBox() const;
  // The voxels of another grid that elastix samples under this mask: the mask's box along the world's
  // axes, rounded outwards. Nothing if the mask is empty or misses the grid.
  std::optional<Region> boundingBoxOn(const Geometry& grid) const;

  // Erosion by a box of 2 * halfWidths + 1 voxels. The border of the image does not erode.
  Mask eroded(const Index& halfWidths) const;

 private:
  Image image_;
  AffineMap worldToIndex_;
};

}  // namespace warpix
