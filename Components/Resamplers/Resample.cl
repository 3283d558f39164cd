// Defines: DIM, ORDER, HAS_LINKS.

#include "Components/Resamplers/ResampleMath.h"

enum { DoubtfulCounter = 0, ClippedCounter = 1 };

// The target is the tile alone, so a voxel's offset is also its number in `doubtful`.
__kernel void resampleTile(ResampleTile tile, __global const ChainLink* restrict links,
                           __global const float4* restrict nodes, __global const float* restrict source,
                           __global uchar* restrict target, __global uint* doubtful,
                           __global uint* counters) {
  const int4 voxel = makeInt4(get_global_id(0), get_global_id(1), get_global_id(2), 0);
  if (!allLanes(voxel < tile.target.size, DIM)) return;
  const float4 index = toFloat4(voxel);
  bool nearJump = false;
  const float4 shift = HAS_LINKS
                           ? chainShift(links, tile.linkCount, nodes, DIM, index, tile.tolerance, &nearJump)
                           : splat(0.0f);
  float4 inSource;
  const int place = placeVoxel(&tile, DIM, ORDER, index, shift, nearJump, &inSource);
  const long offset = offsetOf(&tile.target, DIM, voxel);
  if (place == VoxelDoubtful) {
    doubtful[atomic_inc(counters + DoubtfulCounter)] = (uint)offset;
  } else if (writeVoxel(&tile, source, target, DIM, ORDER, offset, place == VoxelInside, inSource)) {
    atomic_inc(counters + ClippedCounter);
  }
}

__kernel void writeSettled(ResampleTile tile, __global const SettledVoxel* voxels, int count,
                           __global const float* restrict source, __global uchar* restrict target,
                           __global uint* counters) {
  if (get_global_id(0) >= count) return;
  const SettledVoxel voxel = voxels[get_global_id(0)];
  if (writeVoxel(&tile, source, target, DIM, ORDER, voxel.target, voxel.isInside, voxel.inSource)) {
    atomic_inc(counters + ClippedCounter);
  }
}
