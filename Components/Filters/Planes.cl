// Between pixels and planes, a voxel for each work-item. Integer pixels have `bytes` bytes, and flipping
// their `signBit`, which is 0 if they have none, makes them unsigned and keeps their order.

#include "Components/Filters/PixelMath.h"
#include "Components/Filters/PlanesMath.h"

#if SUM_IS_REAL

static Sum loadReal(__global const uchar* pixels, long i, int bytes, ulong signBit, int isInteger) {
  if (!isInteger) return bytes == 4 ? ((__global const float*)pixels)[i] : ((__global const Sum*)pixels)[i];
  const ulong bits = loadBits(pixels, i, bytes);
  return signBit != 0 ? (Sum)(long)((bits ^ signBit) - signBit) : (Sum)bits;
}

__kernel void splitChannels(__global const uchar* restrict pixels, __global Sum* restrict planes, long voxels,
                            int channels, int bytes, ulong signBit, int isInteger) {
  const long voxel = get_global_id(0);
  if (voxel >= voxels) return;
  for (int channel = 0; channel < channels; ++channel)
    planes[channel * voxels + voxel] =
        loadReal(pixels, voxel * channels + channel, bytes, signBit, isInteger);
}

// `clipped` may be null.
__kernel void joinChannels(__global uchar* restrict pixels, __global const Sum* restrict planes, long voxels,
                           int channels, int bytes, ulong signBit, int isInteger, __global uint* clipped,
                           CountedRegion region) {
  const long voxel = get_global_id(0);
  if (voxel >= voxels) return;
  const Sum least = -(Sum)signBit, beyond = 2 * (Sum)((ulong)1 << (8 * bytes - 1)) + least;
  for (int channel = 0; channel < channels; ++channel) {
    const long i = voxel * channels + channel;
    const Sum value = planes[channel * voxels + voxel], rounded = value == value ? rint(value) : 0;
    if (!isInteger && bytes == 4) {
      ((__global float*)pixels)[i] = (float)value;
    } else if (!isInteger) {
      ((__global Sum*)pixels)[i] = value;
    } else if (rounded >= least && rounded < beyond) {
      storeBits(pixels, i, bytes, rounded < 0 ? (ulong)(long)rounded : (ulong)rounded);
    } else {
      storeBits(pixels, i, bytes, rounded < 0 ? signBit : ~signBit);
      if (clipped && isCounted(&region, voxel)) atomic_inc(clipped);
    }
  }
}

#else

__kernel void splitDigits(__global const uchar* restrict pixels, __global Sum* restrict planes, long voxels,
                          int channels, int bytes, ulong signBit, int digits, int bits) {
  const long voxel = get_global_id(0);
  if (voxel >= voxels) return;
  for (int channel = 0; channel < channels; ++channel) {
    const ulong value = loadBits(pixels, voxel * channels + channel, bytes) ^ signBit;
    for (int digit = 0; digit < digits; ++digit)
      planes[(digit * channels + channel) * voxels + voxel] = (Sum)digitOf(value, digit, bits);
  }
}

__kernel void joinDigits(__global uchar* restrict pixels, __global const Sum* restrict planes, long voxels,
                         int channels, int bytes, ulong signBit, int digits, int bits, ulong terms) {
  const long voxel = get_global_id(0);
  if (voxel >= voxels) return;
  for (int channel = 0; channel < channels; ++channel) {
    const ulong mean =
        meanOfDigits(planes + channel * voxels + voxel, channels * voxels, digits, bits, terms);
    storeBits(pixels, voxel * channels + channel, bytes, mean ^ signBit);
  }
}

#endif
