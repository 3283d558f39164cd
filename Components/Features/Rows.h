#pragma once

#include "Common/Compute/Backend.h"

namespace warpix {

// A matrix of floats on a back end.
struct Rows {
  Buffer values;
  int64_t count = 0;
  int64_t length = 0;
  int64_t pitch = length;

  // Natively.
  float* row(int64_t number) const { return values.host<float>() + number * pitch; }
};

// A float and an int for each row of a matrix.
struct BestOfRows {
  Buffer values;
  Buffer indices;
};

}  // namespace warpix
