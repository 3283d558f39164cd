// Defines: DIM, READING and MAPPING (see ResampleMath.h), WRITES_INTEGERS, STAGES (see StagedCubic.cl), and
// MOST_CHANNELS, which is 1 or 0 for any.

#include "Components/Resamplers/InverseMath.h"
#include "Components/Resamplers/Runs.cl"
#include "Components/Resamplers/StagedCubic.cl"

// The target is the tile alone, so a voxel's offset is also its number in `doubtful`.
WX_INLINE void noteDoubtful(long offset, __global uint* doubtful, __global uint* counters) {
  doubtful[atomic_inc(counters + DoubtfulCounter)] = (uint)offset;
}

// The run's positions in the source. Returns whether all lie well inside it.
WX_INLINE bool placeRun(const ResampleTile* tile, const float4* indices, const float4* shifts, float4* at) {
  bool isInterior = true;
  WX_UNROLL
  for (int r = 0; r < RUN; ++r) {
    at[r] = MAPPING == MapsLinearly ? locateIndex(&tile->toSource, DIM, indices[r])
                                    : locate(&tile->toSource, DIM, indices[r], shifts[r]);
    // A straight run is inside if its ends are.
    if (MAPPING != MapsLinearly || r == 0 || r == RUN - 1)
      isInterior &= isInside(&tile->interior, DIM, at[r]);
  }
  return isInterior;
}

// A work-item does `depth` voxels along the last axis, a multiple of RUN. Most of its runs lie well inside
// the source, and need no branches between their loads.
__kernel void resampleTile(ResampleTile tile, ChainLink firstLink, int depth,
                           __global const ChainLink* restrict links, __global const float4* restrict nodes,
                           __global const uchar* folds, __global const uchar* restrict source,
                           __global uchar* restrict target, __global uint* doubtful, __global uint* counters,
                           StagedBox box, __local float* staged) {
  if (MOST_CHANNELS == 1) tile.channels = 1;
  tile.format.isInteger = WRITES_INTEGERS;
  const int4 onward = makeInt4(0, DIM == 2, DIM == 3, 0);
  const long stride = DIM == 2 ? tile.target.rowStride : tile.target.sliceStride;
  int4 voxel = makeInt4(get_global_id(0), get_global_id(1), get_global_id(2), 0) * (1 + onward * (depth - 1));
#if STAGES
  const int4 corner = voxel - makeInt4(get_local_id(0), get_local_id(1), 0, 0);
  const int4 boxStart = stageForGroup((__global const float*)source, &tile, &box, corner, staged);
#endif
  if (!allLanes(voxel < tile.target.size, DIM)) return;
  long offset = offsetOf(&tile.target, DIM, voxel);
  Column column = {{splat(0.0f), splat(0.0f), splat(0.0f), splat(0.0f)}, INT_MIN / 2};
  int clipped = 0;

  for (int left = min(depth, intLane(tile.target.size - voxel, DIM - 1)); left > 0;
       left -= RUN, voxel += RUN * onward, offset += RUN * stride) {
    float4 indices[RUN], shifts[RUN];
    WX_UNROLL
    for (int r = 0; r < RUN; ++r) {
      indices[r] = toFloat4(voxel);
      if (DIM == 2) indices[r].y += (float)r;
      if (DIM == 3) indices[r].z += (float)r;
      shifts[r] = splat(0.0f);
    }

    bool hasShifts = MAPPING < MapsAnyChain;
    if (MAPPING == MapsAlignedGrid)
      hasShifts = alignedRun(&firstLink, nodes, indices[0], tile.tolerance, &column, shifts);
    if (MAPPING == MapsObliqueGrid)
      hasShifts = obliqueRun(&firstLink, nodes, indices[0], tile.tolerance, shifts);

#if READING >= 1 && READING <= 3 && MOST_CHANNELS == 1
    float4 at[RUN];
    if (MAPPING < MapsAnyChain && hasShifts && left >= RUN && placeRun(&tile, indices, shifts, at)) {
// Higher orders have loads enough of their own.
#if READING == 1
#pragma unroll
#else
#pragma unroll 1
#endif
      for (int r = 0; r < RUN; ++r) {
        float4 fraction;
        const int4 first = splineSupport(READING, pickFromRun(at, r), &fraction);
#if STAGES
        const float value = sumStagedTaps(staged, &box, first - boxStart, fraction);
#else
        const float value =
            sumTaps((__global const float*)source, &tile.source, DIM, READING, first, fraction, true).value;
#endif
        clipped += storePixel(target, offset + r * stride, &tile.format, value);
      }
      continue;
    }
#endif

#pragma unroll 1
    for (int r = 0; r < min(left, RUN); ++r) {
      const float4 index = toFloat4(voxel + r * onward);
      bool isInDoubt = false;
      float4 shift = pickFromRun(shifts, r), inSource;
      if (MAPPING == MapsInverse) {
        shift = inverseStep(&tile, links, nodes, folds, DIM, index, &isInDoubt);
      } else if (MAPPING == MapsAnyChain) {
        shift = chainShift(links, tile.linkCount, nodes, DIM, index, tile.tolerance, &isInDoubt);
      } else if (!hasShifts) {
        shift = loneShift(&firstLink, nodes, index, tile.tolerance, &isInDoubt);
      }
      const int place = placeVoxel(&tile, DIM, READING, index, shift, isInDoubt, &inSource);
      if (place == VoxelDoubtful) {
        noteDoubtful(offset + r * stride, doubtful, counters);
      } else {
        clipped += writeVoxel(&tile, source, target, DIM, READING, offset + r * stride, place == VoxelInside,
                              inSource);
      }
    }
  }
  if (clipped > 0) atomic_add(counters + ClippedCounter, clipped);
}

__kernel void writeSettled(ResampleTile tile, __global const SettledVoxel* voxels, int count,
                           __global const uchar* restrict source, __global uchar* restrict target,
                           __global uint* counters) {
  if (get_global_id(0) >= count) return;
  if (MOST_CHANNELS == 1) tile.channels = 1;
  tile.format.isInteger = WRITES_INTEGERS;
  const SettledVoxel voxel = voxels[get_global_id(0)];
  const int clipped =
      writeVoxel(&tile, source, target, DIM, READING, voxel.target, voxel.isInside, voxel.inSource);
  if (clipped > 0) atomic_add(counters + ClippedCounter, clipped);
}
