#include "Components/Resamplers/Tile.h"

#include "Common/Frames.h"

namespace warpix {

math::SettledVoxel Tile::settle(math::int4 voxel) const {
  Vector at = worldToSource(chain->map(indexToWorld(toVector(math::toFloat4(voxel)))));
  const Vector low = toVector(plan.sourceBuffer.low), high = toVector(plan.sourceBuffer.high);
  const bool isInside = ((at.array() >= low.array()) && (at.array() < high.array())).head(dimension).all();
  if (order == 0) at = (at.array() + 0.5).floor();
  const math::float4 readable =
      math::lesser4(math::greater4(toFloat4(at), plan.readable.low), plan.readable.high);
  return {readable, math::offsetOf(&plan.target, dimension, voxel), isInside ? 1 : 0, 0};
}

}  // namespace warpix
