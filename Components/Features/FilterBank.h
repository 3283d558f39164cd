#pragma once

#include "Common/Compute/CompatMath.h"
#include "Components/Features/Rows.h"

namespace warpix {

struct FilterBank {
  Buffer weights;  // floats, a filter after the other
  math::int4 size;
  int count;
};

// As applyFilterBank(), for an image of floats. The results have a value for each pixel.
BestOfRows findStrongestFilters(Backend& backend, const Buffer& image, math::int4 size,
                                const FilterBank& bank);

// The weights of defaultFilters().
std::vector<float> randomFilters(int64_t taps, int count);

}  // namespace warpix
