#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "warpix/Geometry.h"

namespace warpix {

enum class PixelType { Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64, Float32, Float64 };

size_t bytesOf(PixelType type);

template <class T>
requires std::is_arithmetic_v<T>
constexpr PixelType pixelTypeOf() {
  static_assert(sizeof(T) <= 8 && !std::is_same_v<std::remove_cv_t<T>, bool>, "There are no such pixels");
  constexpr bool isSigned = std::is_signed_v<T>;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? PixelType::Float32 : PixelType::Float64;
  if (sizeof(T) == 1) return isSigned ? PixelType::Int8 : PixelType::UInt8;
  if (sizeof(T) == 2) return isSigned ? PixelType::Int16 : PixelType::UInt16;
  if (sizeof(T) == 4) return isSigned ? PixelType::Int32 : PixelType::UInt32;
  return isSigned ? PixelType::Int64 : PixelType::UInt64;
}

// All of an image but its pixels. Those are stored with the channels running fastest, then the first axis.
struct ImageInfo {
  Geometry geometry;
  PixelType pixelType = PixelType::Float32;
  int channels = 1;
  bool isColour = false;  // the channels are RGB or RGBA, not a vector's components

  size_t valueCount() const { return static_cast<size_t>(geometry.voxelCount()) * channels; }
  size_t byteCount() const { return valueCount() * bytesOf(pixelType); }
};

}  // namespace warpix
