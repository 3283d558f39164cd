#include "Components/Resamplers/Tile.h"

#include "Common/Compute/Frames.h"

namespace warpix {

math::SettledVoxel Tile::settle(math::int4 voxel) const {
  using Status = InverseChain::Status;
  const Vector point = indexToWorld(toVector(math::toFloat4(voxel)));
  const auto [mapped, status] =
      inverse != nullptr ? inverse->map(point) : InverseChain::Result{chain->map(point), Status::Solved};
  Vector at = reading == math::WritesDisplacement ? Vector(mapped - point) : worldToSource(mapped);
  const Vector low = toVector(plan.sourceBuffer.low), high = toVector(plan.sourceBuffer.high);
  const bool isInside = ((at.array() >= low.array()) && (at.array() < high.array())).head(dimension).all();
  if (isInside && status != Status::Solved) {
    report->add(status == Status::Folded ? WarpReport::Folded : WarpReport::Unsolved,
                {region.start[0] + voxel[0], region.start[1] + voxel[1], region.start[2] + voxel[2]});
  }
  if (reading == math::CopiesNearest) at = (at.array() + 0.5).floor();
  const math::float4 readable =
      math::lesser4(math::greater4(toFloat4(at), plan.readable.low), plan.readable.high);
  return {readable, math::offsetOf(&plan.target, dimension, voxel),
          isInside && status != Status::Unsolved ? 1 : 0, 0};
}

math::Matrix3 Tile::settleJacobian(math::int4 voxel) const {
  return toMatrix3(chain->spatialJacobian(indexToWorld(toVector(math::toFloat4(voxel)))));
}

}  // namespace warpix
