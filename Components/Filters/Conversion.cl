// `type` counts as PixelType does.
static float loadPixel(__global const uchar* pixels, int type, long i) {
  switch (type) {  // clang-format off
    case 0: return ((__global const char*)pixels)[i];
    case 1: return pixels[i];
    case 2: return ((__global const short*)pixels)[i];
    case 3: return ((__global const ushort*)pixels)[i];
    case 4: return ((__global const int*)pixels)[i];
    case 5: return ((__global const uint*)pixels)[i];
    case 6: return ((__global const long*)pixels)[i];
    case 7: return ((__global const ulong*)pixels)[i];
    default: return ((__global const float*)pixels)[i];
  }  // clang-format on
}

__kernel void convertToFloat(__global const uchar* restrict input, __global float* restrict output, int type,
                             int dropsFractions, long count) {
  const long i = get_global_id(0);
  if (i >= count) return;
  const float value = loadPixel(input, type, i);
  output[i] = dropsFractions ? trunc(value) : value;
}
