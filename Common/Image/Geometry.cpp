#include "warpix/Geometry.h"

namespace warpix {

Geometry Geometry::cropped(const Region& region) const {
  Geometry part = *this;
  part.size = region.size;
  for (int row = 0; row < dimension; ++row) {
    for (int axis = 0; axis < dimension; ++axis) {
      part.origin[row] += direction[row][axis] * spacing[axis] * static_cast<double>(region.start[axis]);
    }
  }
  return part;
}

Geometry Geometry::withoutDirection() const {
  Geometry aligned = *this;
  aligned.direction = Geometry{}.direction;
  return aligned;
}

bool Geometry::operator==(const Geometry& other) const {
  return dimension == other.dimension && size == other.size && spacing == other.spacing &&
         origin == other.origin && direction == other.direction;
}

std::string Geometry::sizeText() const {
  std::string text = std::to_string(size[0]);
  for (int axis = 1; axis < dimension; ++axis) text += "x" + std::to_string(size[axis]);
  return text;
}

}  // namespace warpix
