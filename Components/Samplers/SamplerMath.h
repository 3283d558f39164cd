#pragma once

// Sample n of a set is a function of n and the set alone, so any thread can draw any sample.

#include "Common/Compute/SpaceMath.h"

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
WX_LANEWISE(Bits) Bits scrambled(Bits bits) {
  bits = (bits ^ (bits >> 16)) * 0x7feb352du;
  bits = (bits ^ (bits >> 15)) * 0x846ca68bu;
  return bits ^ (bits >> 16);
}

// The counter is four times the sample's number, plus the axis.
WX_LANEWISE(Bits) Bits bitsAt(const SampleSet* set, Bits counter, uint draw) {
  return scrambled(scrambled(counter ^ set->keys[0]) + (set->keys[1] + draw * 0x9e3779b9u));
}

WX_INLINE uint4 randomBits(const SampleSet* set, uint sample, uint draw) {
  return bitsAt(set, makeUint4(0u, 1u, 2u, 3u) + sample * 4u, draw);
}

// In [0, 1).
WX_INLINE float4 uniformFrom(uint4 bits) { return toFloat4(bitsOf(bits >> 8)) * 0x1p-24f; }

WX_LANEWISE(Floats) Floats belowOne(Floats share) {
  const Floats zero = {0.0f, 0.0f, 0.0f, 0.0f};
  return share < 1.0f ? share : zero + 0.99999994f;
}

// Without a mask to miss, sample n is drawn from the n-th of `count` equal pieces of a path. In 2-D it runs
// along y; in 3-D it winds to and fro along y, through layers of z. Every point is as likely as before, but
// successive samples, and so each thread, stay in one part of the images and of a B-spline grid.
// `y` and `z` are shares of their axes.
WX_LANEWISE(Floats) void followPath(const SampleSet* set, int dim, Floats sample, Floats* y, Floats* z) {
  const float layers = dim > 2 ? 32.0f : 1.0f;
  const Floats travelled = belowOne((sample + *y) * set->layerShare) * layers, layer = wholeParts(travelled);
  *y = belowOne(wholeParts(layer * 0.5f) * 2.0f == layer ? travelled - layer : layer + 1.0f - travelled);
  *z = belowOne((layer + *z) * (1.0f / layers));
}

WX_INLINE float4 onPath(const SampleSet* set, int dim, long sample, float4 shares) {
  float4 y = splat(lane(shares, 1)), z = splat(lane(shares, 2));
  followPath(set, dim, splat((float)(int)sample), &y, &z);
  return makeFloat4(lane(shares, 0), lane(y, 0), lane(z, 0), 0.0f);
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
    const float4 offset = (mask ? shares : onPath(set, dim, sample, shares)) * set->extent;
    *index = set->low + (set->kind == DrawsVoxels ? toFloat4(truncated(offset)) : offset);
    if (isInMask(mask, placement, dim, *index, splat(0.0f))) return true;
  }
  return false;
}

WX_END_MATH
