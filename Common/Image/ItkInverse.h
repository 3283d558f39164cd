#pragma once

#include <span>

namespace warpix {

// Inverts a square matrix in place, which is stored row by row, and rounds as ITK's images do.
void invertAsItk(std::span<double> matrix, int size);

}  // namespace warpix
