#pragma once

// Units of length and time, as headers spell them.

#include <optional>
#include <string_view>

namespace warpix {

// In any case, and in UTF-8 or Latin-1. Nothing for any other word, such as "pixel".
std::optional<double> millimetresPer(std::string_view unit);
std::optional<double> secondsPer(std::string_view unit);

// The symbol in ASCII of the unit that has this size, such as "um" or "ms".
std::optional<std::string_view> lengthUnitOf(double millimetres);
std::optional<std::string_view> timeUnitOf(double seconds);

}  // namespace warpix
