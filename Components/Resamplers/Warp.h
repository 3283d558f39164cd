#pragma once

#include <filesystem>

#include "Common/Base/Log.h"
#include "Common/Compute/Devices.h"
#include "Common/IO/ImageSource.h"
#include "Components/Interpolators/Interpolator.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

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
};

// A product of a chain at each voxel x of a grid of 2 to 4 axes.
struct Warp {
  const TransformChain& chain;
  Geometry grid;
  WarpSettings settings{};
  // For Image and Labels. It may have channels, and axes beyond the grid's, which count frames.
  const ImageSource* source = nullptr;
};

struct Output {
  std::filesystem::path path;
  Geometry headerGrid;  // differs from the warp's grid in its direction under (UseDirectionCosines "false")
  bool compresses = false;
  bool mayUseDevice = true;
};

ImageInfo resultInfoOf(const Warp& warp);

// Streams the result to its file where the format allows, and warns of clipped or uninvertible voxels.
void writeWarp(const Warp& warp, const Output& output, Devices& devices, Log& log);
// The same into memory. The output's path only names the result in warnings.
Image computeWarp(const Warp& warp, const Output& output, Devices& devices, Log& log);

}  // namespace warpix
