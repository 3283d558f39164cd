#include "Toolkit/Numbers.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace warpix {

AnyNumber loadNumber(const std::byte* bytes, PixelType type) {
  return visitPixelType(type, [&]<class T>(T value) {
    std::memcpy(&value, bytes, sizeof value);
    return static_cast<AnyNumber>(value);
  });
}

std::optional<NumberBytes> encodeNumber(AnyNumber value, PixelType type) {
  return visitPixelType(type, [&]<class T>(T) -> std::optional<NumberBytes> {
    using Limits = std::numeric_limits<T>;
    if (Limits::is_integer && (value != std::floor(value) || value < Limits::min() || value > Limits::max()))
      return std::nullopt;
    const auto converted = static_cast<T>(value);
    NumberBytes bytes{};
    std::memcpy(bytes.data(), &converted, sizeof converted);
    return bytes;
  });
}

bool isAddressable(std::span<const int64_t> lengths, size_t bytesEach) {
  auto bytes = static_cast<double>(bytesEach);
  for (const int64_t length : lengths) bytes *= static_cast<double>(std::max<int64_t>(length, 1));
  return bytes < 0x1p48;
}

}  // namespace warpix
