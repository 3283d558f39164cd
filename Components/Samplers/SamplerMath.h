#pragma once

// Sample n of a set is a function of n and the set alone, so any thread can draw any sample.

#include "Common/SpaceMath.h"

WX_BEGIN_MATH

enum { DrawsCoordinates = 0, DrawsVoxels = 1, DrawsListedVoxels = 2, DrawsGrid = 3 };

// A random sample that still misses the mask after this many draws is left out.
enum { MaxDrawsPerSample = 256 };

// In voxel indices of the level's fixed image.
typedef struct {
  float4 low;
  float4 extent;  // of the box that is drawn from; on a grid, the step
  int4 gridSize;  // for a list, the image's size
  long count;
  long listLength;
  uint keys[2];
  int kind;
  float layerShare;  // 1 / count
} SampleSet;

// Wellons's "lowbias32" integer hash, in each lane.
WX_INLINE uint4 scrambled(uint4 bits) {
  bits = (bits ^ (bits >> 16)) * 0x7feb352du;
  bits = (bits ^ (bits >> 15)) * 0x846ca68bu;
  return bits ^ (bits >> 16);
}

WX_INLINE uint4 randomBits(const SampleSet* set, uint sample, uint draw) {
  const uint4 counter = makeUint4(0u, 1u, 2u, 3u) + sample * 4u;
  return scrambled(scrambled(counter ^ set->keys[0]) + (set->keys[1] + draw * 0x9e3779b9u));
}

// In [0, 1).
WX_INLINE float4 uniformFrom(uint4 bits) { return toFloat4(bitsOf(bits >> 8)) * (1.0f / 16777216.0f); }

// Without a mask to miss, sample n is drawn from the n-th of `count` equal layers along the last axis.
// Every point is as likely as before, but successive samples, and so each thread, stay in one part of
// the images and of a B-spline grid.
WX_INLINE float4 withinLayer(const SampleSet* set, int dim, long sample, float4 shares) {
  const float share = lesser(((float)(int)sample + lane(shares, dim - 1)) * set->layerShare, 0.99999994f);
  return makeFloat4(lane(shares, 0), dim == 2 ? share : lane(shares, 1), share, 0.0f);
}

WX_INLINE bool drawSample(const SampleSet* set, WX_GLOBAL const uint* listedVoxels,
                          WX_GLOBAL const uchar* mask, const MaskPlacement* placement, int dim, long sample,
                          float4* index) {
  if (set->kind == DrawsGrid) {
    *index = set->low + toFloat4(voxelAt(set->gridSize, sample)) * set->extent;
    return isInMask(mask, placement, dim, *index, splat(0.0f));
  }
  if (set->kind == DrawsListedVoxels) {
    const ulong pick = (uint)intLane(bitsOf(randomBits(set, (uint)sample, 0u)), 0);
    *index = toFloat4(voxelAt(set->gridSize, listedVoxels[(pick * (ulong)set->listLength) >> 32]));
    return true;
  }
  for (uint draw = 0; draw < MaxDrawsPerSample; ++draw) {
    const float4 shares = uniformFrom(randomBits(set, (uint)sample, draw));
    const float4 offset = (mask ? shares : withinLayer(set, dim, sample, shares)) * set->extent;
    *index = set->low + (set->kind == DrawsVoxels ? toFloat4(truncated(offset)) : offset);
    if (isInMask(mask, placement, dim, *index, splat(0.0f))) return true;
  }
  return false;
}

WX_END_MATH
