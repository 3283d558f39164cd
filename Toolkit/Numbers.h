#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>

#include "Common/Image/PixelType.h"

// Single numbers whose type is known only at run time.
namespace warpix {

// Holds every value of every pixel type.
using AnyNumber = long double;
using NumberBytes = std::array<std::byte, 8>;

AnyNumber loadNumber(const std::byte* bytes, PixelType type);
// None for a fraction or a value out of range where the type is an integer.
std::optional<NumberBytes> encodeNumber(AnyNumber value, PixelType type);

// Whether an array with these lengths could be addressed at all. A length of 0 counts as 1.
bool isAddressable(std::span<const int64_t> lengths, size_t bytesEach);

}  // namespace warpix
