#pragma once

#include "Common/Base/Log.h"
#include "Common/Compute/Devices.h"
#include "Common/Image/Source.h"
#include "Components/Interpolators/Interpolator.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

class ImageStores;

enum class Product {
  Image,   // the source at chain(x)
  Labels,  // the same by a vote among the neighbours, in the source's pixel type
  Displacements,
  JacobianDeterminant,
  JacobianMatrix
};

struct WarpSettings {
  Product product = Product::Image;
  Interpolator interpolator{3};
  double defaultValue = 0;
  PixelType pixelType = PixelType::Float32;  // of an Image
  bool inverts = false;                      // not for Jacobians
  std::vector<double> defaultColour{};       // if set, the default value of each of up to four channels

  double defaultFor(int channel) const {
    return channel < std::ssize(defaultColour) ? defaultColour[channel] : defaultValue;
  }
};

// A product of a chain at each voxel x of a grid of 2 to 4 axes.
struct Warp {
  const TransformChain& chain;
  Geometry grid;
  WarpSettings settings{};
  // For Image and Labels. It may have channels, and axes beyond the grid's, which count frames.
  const Source* source = nullptr;
  const ImageStores* images = nullptr;  // a registration's, which may have the source on a back end already
};

struct Output {
  std::string name;     // for messages
  Geometry headerGrid;  // differs from the warp's grid in its direction under (UseDirectionCosines "false")
  bool mayUseDevice = true;
};

ImageInfo resultInfoOf(const Warp& warp);
ImageInfo resultInfoOf(const Warp& warp, const Output& output);  // as its header places it

// Warns of clipped or uninvertible voxels, and of a grid that misses the source.
Image computeWarp(const Warp& warp, const Output& output, Devices& devices, Log& log);

}  // namespace warpix
