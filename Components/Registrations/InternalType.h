#pragma once

#include "Common/Image/ConvertedSource.h"
#include "Components/Filters/Conversion.h"
#include "Components/Keys/KeyLists.h"

namespace warpix {

// elastix reads the moving image into its internal pixel type, so its results come from voxels without
// fractions if that is an integer type. Order 0 still copies exactly, as labels need.
inline Source inInternalType(const Source& moving, const ParameterMap& keys, int order) {
  if (order == 0) return moving;
  const auto type = pixelTypeNamed(setting<std::string>(keys, "MovingInternalImagePixelType"));
  if (!type || !isInteger(*type) || isInteger(moving.info().pixelType) || moving.info().channels > 1)
    return moving;
  return convertedSource(moving, PixelType::Float32, 1, [](const Image& part) {
    Backend& host = nativeBackend();
    return downloadImage(host, toFloatVolume(host, shareImage(host, part), Fractions::Drop));
  });
}

}  // namespace warpix
