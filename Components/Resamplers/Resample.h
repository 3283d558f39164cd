#pragma once

#include "Common/Backend.h"
#include "Common/Image.h"
#include "Components/Interpolators/Interpolator.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

struct ResampleSettings {
  Interpolator interpolator{3};
  double defaultValue = 0;
  PixelType pixelType = PixelType::Float32;
};

struct Resampled {
  Image image;
  int64_t clippedVoxels = 0;
};

// Gives each voxel x of the grid the source's value at chain(x). The source has one channel. Work
// beyond the back end's memory is done in tiles.
Resampled resample(Backend& backend, const Image& source, const TransformChain& chain, const Geometry& grid,
                   const ResampleSettings& settings);

}  // namespace warpix
