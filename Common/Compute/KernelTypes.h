#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "warpix/ImageInfo.h"

namespace warpix {

// As OpenCL C spells them, in the order of PixelType.
constexpr std::array<const char*, 10> kernelTypeNames{"char", "uchar", "short", "ushort", "int",
                                                      "uint", "long",  "ulong", "float",  "double"};

constexpr const char* kernelTypeOf(PixelType type) { return kernelTypeNames[static_cast<size_t>(type)]; }

inline std::optional<PixelType> pixelTypeInKernel(std::string_view name) {
  const auto* found = std::find(kernelTypeNames.begin(), kernelTypeNames.end(), name);
  if (found == kernelTypeNames.end()) return std::nullopt;
  return static_cast<PixelType>(found - kernelTypeNames.begin());
}

}  // namespace warpix
