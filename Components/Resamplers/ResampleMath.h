#pragma once

// One tile of a resampling. Indices count from the tile's corner and from the corner of the part of
// the source that it reads, so float is precise enough however large the images are.

#include "Components/Filters/PixelMath.h"
#include "Components/Transforms/ChainMath.h"

WX_BEGIN_MATH

// What becomes of a voxel's position in the source. 1 to 5 interpolate with a B-spline of that order.
// For a displacement, the "source" is the world as seen from the voxel itself.
enum { CopiesNearest = 0, VotesOnLabel = 6, WritesDisplacement = 7 };

// The chains that a device has a program for, and what it counts.
enum Mapping { MapsLinearly, MapsAlignedGrid, MapsObliqueGrid, MapsAnyChain, MapsInverse };
enum TileCounter { DoubtfulCounter, ClippedCounter, TileCounterCount };

typedef struct {
  Frame toSource;
  Box sourceBuffer;  // of the whole source
  Box readable;      // positions are clamped to this
  Box interior;      // where an interpolation meets no border
  Layout source, target;
  PixelFormat format;
  long channelStride;  // the source has a plane per channel; the target interleaves them
  int channels, linkCount;
  float4 defaultValues;  // by channel; the last serves any further ones
  int defaultShift;      // the bits from one channel's value in format.defaultBits to the next
  float tolerance;       // above the rounding error of any position, in voxels
  float padding[2];
  Matrix3 indexPerWorld;  // of the tile
  Matrix3 linearPart;     // of the chain
  MaskPlacement folds;    // for an inverse
} ResampleTile;

// A voxel is doubtful when rounding could decide which side of a border it is on, or which source
// voxel is nearest. The host places those in double.
enum { VoxelOutside = 0, VoxelInside = 1, VoxelDoubtful = 2 };

// A doubtful voxel once the host has placed it.
typedef struct {
  float4 inSource;
  long target;
  int isInside, padding;
} SettledVoxel;

WX_INLINE int placeVoxel(const ResampleTile* tile, int dim, int reading, float4 index, float4 shift,
                         bool isInDoubt, float4* inSource) {
  const float4 at = locate(&tile->toSource, dim, index, shift);
  *inSource = lesser4(greater4(at, tile->readable.low), tile->readable.high);
  if (isInDoubt || isNearJump(&tile->sourceBuffer, dim, reading, at, tile->tolerance)) return VoxelDoubtful;
  return isInside(&tile->sourceBuffer, dim, at) ? VoxelInside : VoxelOutside;
}

WX_INLINE float valueAt(WX_GLOBAL const float* plane, const Layout* layout, int dim, int order, float4 at) {
#ifdef __OPENCL_VERSION__
  // So many loads hide the care for the border, and a second sum for the interior is slow to compile.
  if (dim == 3 && order >= 3) {
    float4 fraction;
    const int4 first = splineSupport(order, at, &fraction);
    return sumTaps(plane, layout, dim, order, first, fraction, false).value;
  }
#endif
  return interpolate(plane, layout, dim, order, at).value;
}

// Returns how many of the voxel's values were clipped.
WX_INLINE int writeVoxel(const ResampleTile* tile, WX_GLOBAL const uchar* source, WX_GLOBAL uchar* target,
                         int dim, int reading, long offset, bool inside, float4 inSource) {
  const int bytes = tile->format.bytes;
  int clipped = 0;
  for (int channel = 0; channel < tile->channels; ++channel) {
    const long place = offset * tile->channels + channel;
    if (reading == WritesDisplacement) {
      ((WX_GLOBAL float*)target)[place] = lane(inSource, channel);
    } else if (reading == CopiesNearest || reading == VotesOnLabel) {
      WX_GLOBAL const uchar* plane = source + channel * tile->channelStride * bytes;
      const ulong bits = !inside ? tile->format.defaultBits >> (channel * tile->defaultShift)
                         : reading == VotesOnLabel
                             ? voteOnLabel(plane, &tile->source, bytes, dim, inSource)
                             : loadBits(plane, offsetOf(&tile->source, dim, floored(inSource + 0.5f)), bytes);
      storeBits(target, place, bytes, bits);
    } else {
      WX_GLOBAL const float* plane = (WX_GLOBAL const float*)source + channel * tile->channelStride;
      const float value = inside ? valueAt(plane, &tile->source, dim, reading, inSource)
                                 : lane(tile->defaultValues, channel < 3 ? channel : 3);
      clipped += storePixel(target, place, &tile->format, value);
    }
  }
  return clipped;
}

// With one channel the determinant, and otherwise the matrix, row by row.
WX_INLINE void writeJacobian(WX_GLOBAL float* target, long offset, int channels, int dim,
                             const Matrix3* jacobian) {
  if (channels == 1) {
    target[offset] = tripleProduct(jacobian->columns[0], jacobian->columns[1], jacobian->columns[2]);
    return;
  }
  WX_UNROLL
  for (int i = 0; i < dim * dim; ++i)
    target[offset * channels + i] = lane(jacobian->columns[i % dim], i / dim);
}

WX_INLINE Matrix3 jacobianAt(const ResampleTile* tile, WX_GLOBAL const ChainLink* links,
                             WX_GLOBAL const float4* nodes, int dim, float4 index, bool* isInDoubt) {
  ChainProbe probe = {tile->tolerance, false, false, false, false};
  const Jet shift = chainJet(links, tile->linkCount, nodes, &tile->indexPerWorld, dim, index, &probe);
  *isInDoubt = probe.nearJump || probe.nearKink;
  Matrix3 jacobian = tile->linearPart;
  WX_UNROLL
  for (int a = 0; a < dim; ++a) jacobian.columns[a] += shift.first[a];
  return jacobian;
}

WX_END_MATH
