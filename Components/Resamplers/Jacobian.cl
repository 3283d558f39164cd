// Defines: DIM.

#include "Components/Resamplers/ResampleMath.h"

// The host overwrites the doubtful voxels.
__kernel void jacobianTile(ResampleTile tile, __global const ChainLink* restrict links,
                           __global const float4* restrict nodes, __global float* restrict target,
                           __global uint* doubtful, __global uint* counters) {
  const int4 voxel = makeInt4(get_global_id(0), get_global_id(1), get_global_id(2), 0);
  if (!allLanes(voxel < tile.target.size, DIM)) return;
  bool isInDoubt;
  const Matrix3 jacobian = jacobianAt(&tile, links, nodes, DIM, toFloat4(voxel), &isInDoubt);
  const long offset = offsetOf(&tile.target, DIM, voxel);
  writeJacobian(target, offset, tile.channels, DIM, &jacobian);
  if (isInDoubt) doubtful[atomic_inc(counters + DoubtfulCounter)] = (uint)offset;
}
