#pragma once

#include "Components/Features/CellsMath.h"
#include "Components/Features/Rows.h"

// As in warpix/Features.h, for arguments that fit each other. Results are packed.
namespace warpix {

// From an int and a float for each pixel.
void computeHistograms(Backend& backend, const Buffer& assignments, const Buffer& weights,
                       const math::Boxes& cells, const Rows& histograms);

void computeBlocks(Backend& backend, const Rows& cells, const math::Boxes& blocks, float epsilon,
                   const Buffer& result);

Buffer computeScores(Backend& backend, const Rows& blocks, const math::Boxes& windows, const Rows& weights,
                     float bias);

}  // namespace warpix
