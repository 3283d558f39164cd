#pragma once

#include "Components/Features/Rows.h"
#include "warpix/Distance.h"

// As in warpix/Features.h, for arguments that fit each other. Indices must fit an int.
namespace warpix {

// Takes as many rows of `first` as the result has, from `firstRow` on.
void computeDistances(Backend& backend, const Rows& first, int64_t firstRow, const Rows& second,
                      Distance distance, const Rows& result);

// `sign` is 1 for minima and -1 for maxima.
void findExtremes(Backend& backend, const Rows& matrix, float sign, const BestOfRows& result);

void findNearest(Backend& backend, const Rows& queries, const Rows& candidates, Distance distance,
                 const BestOfRows& result);

}  // namespace warpix
