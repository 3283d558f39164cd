#include "Toolkit/ImageChecks.h"

#include "Common/Base/Error.h"
#include "Common/Image/Space.h"
#include "Toolkit/Numbers.h"

namespace warpix {

void checkAxisCount(int64_t axes) {
  if (axes < 1 || axes > maxAxes) throw Error("An image has 1 to {} axes, not {}.", maxAxes, axes);
}

ImageInfo checked(const ImageInfo& info) {
  const Geometry& grid = info.geometry;
  checkAxisCount(grid.dimension);
  for (int axis = 0; axis < maxAxes; ++axis) {
    if (grid.size[axis] < 1 || (axis >= grid.dimension && grid.size[axis] != 1)) {
      throw Error(
          "Axis {} of a {}-D image cannot have {} pixels. Give each axis at least 1, and unused axes 1.",
          axis, grid.dimension, grid.size[axis]);
    }
    if (!std::isfinite(grid.spacing[axis]) || grid.spacing[axis] <= 0)
      throw Error("Axis {} of an image has the spacing {}. Give a number above 0.", axis, grid.spacing[axis]);
  }
  if (info.channels < 1) throw Error("An image has at least 1 channel, not {}.", info.channels);
  if (!isAddressable(grid.size, bytesOf(info.pixelType) * info.channels))
    throw Error("An image of {} pixels fits in no memory. Check its size.", grid.sizeText());
  return info;
}

Geometry checked(const Geometry& grid, std::string_view name) try {
  checked(ImageInfo{grid});
  if (std::abs(determinantOf(directionOf(grid))) > 1e-6 && indexToWorld(grid).offset.allFinite()) return grid;
  throw Error("Its direction is singular, or its origin not finite. Give unit columns, and numbers.");
} catch (const Error& problem) {
  throw Error("Cannot use {}. {}", name, problem.what());
}

Source checked(const Image& image, const std::string& name) {
  if (!image.storage()) throw Error("Cannot use {}: it has no pixels. Read or fill it first.", name);
  checked(image.geometry(), name);
  checked(image.info());
  return Source(image, name);
}

}  // namespace warpix
