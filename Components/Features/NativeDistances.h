#pragma once

#include "Components/Features/DistancesMath.h"
#include "Components/Features/Rows.h"

// The native twins of the kernels in Distances.cl.
namespace warpix {

// The rows of `first` that share the cost of transposing a piece of `second`.
constexpr int64_t nativeRowsPerTask = 384;

// With `result.indices` it stores only each part's best.
void compareNatively(const Rows& first, const Rows& second, const math::RowPairs& pairs, int kind,
                     const BestOfRows& result);

void searchNatively(const Rows& matrix, const Buffer& origins, int64_t partLength, int64_t parts, float sign,
                    const BestOfRows& result);

}  // namespace warpix
