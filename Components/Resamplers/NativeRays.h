#pragma once

#include <span>

#include "Common/Compute/Pack.h"
#include "Components/Resamplers/RayMath.h"

namespace warpix {

// Fills a sheet for each fan.
void castRaysNatively(const math::RayVolume& volume, const float* voxels, const math::Sheet& sheet,
                      std::span<const math::RayFan> fans, float* sheets);

}  // namespace warpix
