#pragma once

#include "Components/Interpolators/InterpolationMath.h"

WX_BEGIN_MATH

typedef struct {
  float low, high;
  int bytes;
  int isInteger;
  ulong defaultBits;  // for pixels that are copied, not computed
  ulong padding;
} PixelFormat;

WX_INLINE ulong loadBits(WX_GLOBAL const uchar* pixels, long i, int bytes) {
  if (bytes == 1) return pixels[i];
  if (bytes == 2) return ((WX_GLOBAL const ushort*)pixels)[i];
  return bytes == 4 ? ((WX_GLOBAL const uint*)pixels)[i] : ((WX_GLOBAL const ulong*)pixels)[i];
}

WX_INLINE void storeBits(WX_GLOBAL uchar* pixels, long i, int bytes, ulong bits) {
  if (bytes == 2) {
    ((WX_GLOBAL ushort*)pixels)[i] = (ushort)bits;
  } else if (bytes == 1) {
    pixels[i] = (uchar)bits;
  } else if (bytes == 4) {
    ((WX_GLOBAL uint*)pixels)[i] = (uint)bits;
  } else {
    ((WX_GLOBAL ulong*)pixels)[i] = bits;
  }
}

// As a float, or rounded and saturated as an integer of up to 16 bits. Returns whether the value did not fit.
WX_INLINE bool storePixel(WX_GLOBAL uchar* pixels, long i, const PixelFormat* format, float value) {
  if (!format->isInteger) {
    ((WX_GLOBAL float*)pixels)[i] = value;
    return false;
  }
  const float rounded = value == value ? rint(value) : 0.0f;
  const float kept = clamped(rounded, format->low, format->high);
  storeBits(pixels, i, format->bytes == 1 ? 1 : 2, (ushort)(int)kept);
  return kept != rounded;
}

// The label whose indicator image, interpolated linearly, is highest. Borders come out as sloping
// planes where the nearest voxel gives stairs. `at` lies between the first and last voxel centres.
WX_INLINE ulong voteOnLabel(WX_GLOBAL const uchar* pixels, const Layout* layout, int bytes, int dim,
                            float4 at) {
  float4 fraction, weights[2];
  const int4 first = splineSupport(1, at, &fraction);
  const int corners = 1 << dim;
  ulong labels[8];
  bool allAgree = true;
  WX_UNROLL
  for (int corner = 0; corner < corners; ++corner) {
    const int4 voxel = first + makeInt4(corner & 1, corner >> 1 & 1, corner >> 2, 0);
    labels[corner] = loadBits(pixels, offsetOf(layout, dim, voxel < layout->size ? voxel : first), bytes);
    allAgree &= labels[corner] == labels[0];
  }
  if (allAgree) return labels[0];

  splineWeights(1, 0, fraction, weights);
  ulong winner = labels[0];
  float mostVotes = -1.0f;
  WX_UNROLL
  for (int corner = 0; corner < corners; ++corner) {
    float votes = 0.0f;
    WX_UNROLL
    for (int other = 0; other < corners; ++other) {
      const float weight = lane(weights[other & 1], 0) * lane(weights[other >> 1 & 1], 1) *
                           (dim > 2 ? lane(weights[other >> 2], 2) : 1.0f);
      votes += labels[other] == labels[corner] ? weight : 0.0f;
    }
    winner = votes > mostVotes ? labels[corner] : winner;
    mostVotes = greater(votes, mostVotes);
  }
  return winner;
}

WX_END_MATH
