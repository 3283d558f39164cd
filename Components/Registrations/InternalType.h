#pragma once

#include "Common/Image/Source.h"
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
  Backend& host = nativeBackend();
  const Volume whole = shareImage(host, moving.read(moving.info().geometry.whole()));
  return Source(downloadImage(host, toFloatVolume(host, whole, Fractions::Drop)), moving.name());
}

}  // namespace warpix
