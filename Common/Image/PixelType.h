#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "warpix/ImageInfo.h"

namespace warpix {

// Calls visitor(T{}) with the C++ type of the pixels.
template <class Visitor>
decltype(auto) visitPixelType(PixelType type, Visitor&& visitor) {
  switch (type) {  // clang-format off
    case PixelType::Int8: return visitor(int8_t{});
    case PixelType::UInt8: return visitor(uint8_t{});
    case PixelType::Int16: return visitor(int16_t{});
    case PixelType::UInt16: return visitor(uint16_t{});
    case PixelType::Int32: return visitor(int32_t{});
    case PixelType::UInt32: return visitor(uint32_t{});
    case PixelType::Int64: return visitor(int64_t{});
    case PixelType::UInt64: return visitor(uint64_t{});
    case PixelType::Float32: return visitor(float{});
    case PixelType::Float64: break;
  }  // clang-format on
  return visitor(double{});
}

constexpr bool isInteger(PixelType type) { return type < PixelType::Float32; }

// Names as in parameter files: "unsigned short", "unsigned_short", "ushort" or "uint16".
std::optional<PixelType> pixelTypeNamed(std::string_view name);
std::string_view nameOf(PixelType type);  // the spelling that every elastix version reads

}  // namespace warpix
