#pragma once

namespace warpix {

enum class GaussianKind {
  Sampled,       // the bell curve at the voxels within 4 sigma, as in scipy.ndimage.gaussian_filter
  ItkRecursive,  // the response of itk::SmoothingRecursiveGaussianImageFilter
};

// Kernels of 3 voxels along each axis.
enum class WindowKind {
  Cross,  // ones on the axes through the centre
  Cube,   // ones
  Mean,   // equal weights that sum to one
  Gauss,  // 1/4, 1/2, 1/4 along each axis
};

}  // namespace warpix
