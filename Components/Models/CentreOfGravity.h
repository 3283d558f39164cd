#pragma once

#include "Common/Image/Mask.h"
#include "Components/Samplers/SampleGrid.h"

namespace warpix {

// The mean position, in the world, of the voxels of `samples` inside the mask, weighted by their values.
// With a threshold, voxels that reach it weigh 1 and others 0. Non-finite voxels are left out.
// Nothing if the weights sum to zero.
std::optional<Vector> centreOfGravity(const Image& image, const SampleGrid& samples,
                                      const std::optional<Mask>& mask, std::optional<double> threshold);

}  // namespace warpix
