#include "Common/Image/PixelType.h"

#include <algorithm>
#include <array>
#include <string>

namespace warpix {
namespace {

// In the order of PixelType.
constexpr std::array<std::array<std::string_view, 3>, 10> spellings{{
    {"char", "int8", "signed char"},
    {"unsigned char", "uint8", "uchar"},
    {"short", "int16", "signed short"},
    {"unsigned short", "uint16", "ushort"},
    {"int", "int32", "signed int"},
    {"unsigned int", "uint32", "uint"},
    {"long", "int64", "signed long"},
    {"unsigned long", "uint64", "ulong"},
    {"float", "float32", "single"},
    {"double", "float64", "double"},
}};

}  // namespace

size_t bytesOf(PixelType type) {
  return visitPixelType(type, [](auto pixel) { return sizeof(pixel); });
}

std::optional<PixelType> pixelTypeNamed(std::string_view name) {
  std::string spaced(name);
  std::ranges::replace(spaced, '_', ' ');
  for (size_t type = 0; type < spellings.size(); ++type) {
    if (std::ranges::count(spellings[type], spaced) > 0) return static_cast<PixelType>(type);
  }
  return std::nullopt;
}

std::string_view nameOf(PixelType type) { return spellings[static_cast<size_t>(type)][0]; }

}  // namespace warpix
