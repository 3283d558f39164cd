#pragma once

// One tile of a resampling. Indices count from the tile's corner and from the corner of the part of
// the source that it reads, so float is precise enough however large the images are.

#include "Components/Interpolators/InterpolationMath.h"
#include "Components/Transforms/ChainMath.h"

WX_BEGIN_MATH

typedef struct {
  long low, high;
  int bytes;
  int isInteger;
  int padding[2];
} PixelFormat;

typedef struct {
  Frame toSource;
  Box sourceBuffer;  // of the whole source
  Box readable;      // positions are clamped to this
  Layout source, target;
  PixelFormat format;
  float defaultValue;
  float tolerance;  // above the rounding error of any position, in voxels
  int linkCount, padding;
} ResampleTile;

// A voxel is doubtful when rounding could decide which side of a border it is on, or which source
// voxel is nearest. The host places those in double.
enum { VoxelOutside = 0, VoxelInside = 1, VoxelDoubtful = 2 };

WX_INLINE int placeVoxel(const ResampleTile* tile, int dim, int order, float4 index, float4 shift,
                         bool nearJump, float4* inSource) {
  const float4 at = locate(&tile->toSource, dim, index, shift);
  *inSource = lesser4(greater4(at, tile->readable.low), tile->readable.high);
  if (nearJump || isNearJump(&tile->sourceBuffer, dim, order, at, tile->tolerance)) return VoxelDoubtful;
  return isInside(&tile->sourceBuffer, dim, at) ? VoxelInside : VoxelOutside;
}

// Integers are rounded and saturated. Returns whether the value did not fit.
WX_INLINE bool storePixel(WX_GLOBAL uchar* pixels, long i, const PixelFormat* format, float value) {
  if (!format->isInteger) {
    ((WX_GLOBAL float*)pixels)[i] = value;
    return false;
  }
  const long rounded = (long)rint(value == value ? clamped(value, -9.2e18f, 9.2e18f) : 0.0f);
  const long kept = rounded < format->low ? format->low : rounded > format->high ? format->high : rounded;
  if (format->bytes == 2) {
    ((WX_GLOBAL ushort*)pixels)[i] = (ushort)kept;
  } else if (format->bytes == 1) {
    pixels[i] = (uchar)kept;
  } else if (format->bytes == 4) {
    ((WX_GLOBAL uint*)pixels)[i] = (uint)kept;
  } else {
    ((WX_GLOBAL long*)pixels)[i] = kept;
  }
  return kept != rounded;
}

// A doubtful voxel once the host has placed it.
typedef struct {
  float4 inSource;
  long target;
  int isInside, padding;
} SettledVoxel;

WX_INLINE bool writeVoxel(const ResampleTile* tile, WX_GLOBAL const float* source, WX_GLOBAL uchar* target,
                          int dim, int order, long offset, bool inside, float4 inSource) {
  const float value =
      inside ? interpolate(source, &tile->source, dim, order, inSource).value : tile->defaultValue;
  return storePixel(target, offset, &tile->format, value);
}

WX_END_MATH
