#pragma once

// How far each single parameter moves the points in its reach. The basis's scales do not count.

#include "Components/Optimizers/JacobianStatistics.h"

namespace warpix {

math::float4 eachLane(math::float4 lanes, const auto& change) {
  for (int lane = 0; lane < 4; ++lane) lanes[lane] = change(lanes[lane]);
  return lanes;
}

// For each parameter, the mean of the squared length of its column of the Jacobian.
Parameters meanSquaredReach(const Basis& basis, int dimension, std::span<const math::float4> points);

// For each parameter, the mean plus two standard deviations of how far its entry of `gradient` moves a point.
// That counts `ownShare`. The rest is, for a B-spline, how far the whole gradient moves the point, and for a
// linear transform the mean of the node's parameters.
Parameters largeMoves(const Basis& basis, int dimension, std::span<const math::float4> points,
                      const Parameters& gradient, float ownShare);

}  // namespace warpix
