#pragma once

// The normals of a label image, which give a MultiBSplineTransformWithNormal's parameters their meaning. Its
// files do not hold them, and where a border is flat the tangents follow from the last bit of the normal. So
// each step here, and each rounding to float, is that of elastix and its ITK filters.

#include <vector>

#include "Common/Image/Image.h"
#include "Common/Image/Space.h"

namespace warpix {

// Finds the nearest voxel of a label image, which has bytes.
class LabelLookup {
 public:
  explicit LabelLookup(Image labels);

  const Image& image() const { return labels_; }
  Index voxelAt(const Vector& point) const;  // may lie outside
  int labelOf(const Index& voxel) const;     // -1 outside

 private:
  Image labels_;
  Matrix toIndex_;
  Vector origin_;
};

// For each node of the grid, orthonormal columns: the normal of the nearest border, and then its tangents.
// Throws Error if the memory is short.
std::vector<Matrix> localAxesOf(const LabelLookup& labels, const Geometry& grid, const std::string& name);

}  // namespace warpix
