#include "Components/Filters/ConversionMath.h"
#include "warpix/ImageInfo.h"

static float loadPixel(__global const uchar* pixels, int type, long i) {
  switch (type) {  // clang-format off
    case Int8: return ((__global const char*)pixels)[i];
    case UInt8: return pixels[i];
    case Int16: return ((__global const short*)pixels)[i];
    case UInt16: return ((__global const ushort*)pixels)[i];
    case Int32: return ((__global const int*)pixels)[i];
    case UInt32: return ((__global const uint*)pixels)[i];
    case Int64: return ((__global const long*)pixels)[i];
    case UInt64: return ((__global const ulong*)pixels)[i];
    default: return ((__global const float*)pixels)[i];
  }  // clang-format on
}

__kernel void convertToFloat(__global const uchar* restrict input, __global float* restrict output, int type,
                             int dropsFractions, int isFiltered, long count) {
#pragma unroll 1
  for (long i = get_global_id(0); i < count; i += get_global_size(0)) {
    const float value = loadPixel(input, type, i);
    output[i] = isFiltered ? wholePartAfterFilter(value) : dropsFractions ? trunc(value) : value;
  }
}
