#pragma once

// A map of 3-D space as four rows of four numbers.

#include <string>
#include <string_view>

#include "Common/Base/Words.h"
#include "Common/Image/Space.h"

namespace warpix {

// Decimal, or hexadecimal as FLIRT may write it. Nothing unless it is finite.
std::optional<double> matrixNumberIn(std::string_view word);

// Without what follows a # in each line.
std::string withoutComments(std::string_view text);

// Takes sixteen words. Throws an Error that starts with `source`.
AffineMap takeMatrix(Words& words, const std::string& source);
std::string matrixText(const AffineMap& map);

}  // namespace warpix
