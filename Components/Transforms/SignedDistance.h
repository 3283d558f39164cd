#pragma once

#include <span>

#include "Components/Transforms/LabelNormals.h"

namespace warpix {

// The chamfer distance from the border of one label, which is negative within. As in ITK, voxels at the
// border measure it in the world's units, and the others add steps that ignore the spacing.
class SignedDistance {
 public:
  static constexpr double bytesPerVoxel = 16;  // with the smoothing

  // Beyond the image, the region holds the label 0.
  SignedDistance(const LabelLookup& labels, int label, const Region& region);

  // Of the distance after Deriche's Gaussian, along the image's axes. The voxels lie in the region.
  std::vector<Vector> gradientsAt(std::span<const Index> voxels, double sigma) const;

 private:
  double* rowAt(int64_t y, int64_t z) { return &values_[(z * region_.size[1] + y) * region_.size[0]]; }
  void measureBorder();
  void sweep(int direction);

  Region region_;
  int dimension_;
  Vector spacing_;
  std::vector<double> values_;
};

}  // namespace warpix
