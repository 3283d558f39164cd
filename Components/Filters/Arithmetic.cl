// Defines: PIXEL, which is the type, IS_INTEGER and IS_DOUBLE.

#include "Components/Filters/Arithmetic.h"

#if IS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#if IS_INTEGER
// NVIDIA's mad_sat misses some overflows of long.
static PIXEL saturatedProduct(PIXEL a, PIXEL b) {
  const PIXEL low = (PIXEL)((ulong)a * (ulong)b), high = mul_hi(a, b);
  const bool isSigned = (PIXEL)-1 < 0;
  const PIXEL most = (PIXEL)(ULONG_MAX >> (64 - 8 * sizeof(PIXEL) + isSigned));
  if (high == (low < 0 ? -1 : 0)) return low;
  return high < 0 ? (PIXEL)~most : most;
}
#endif

__kernel void combinePixels(__global const PIXEL* first, __global const PIXEL* second, __global PIXEL* result,
                            int operation, long count) {
  const long i = get_global_id(0);
  if (i >= count) return;
  const PIXEL a = first[i], b = second[i];
#if IS_INTEGER
  result[i] = operation == Add        ? add_sat(a, b)
              : operation == Subtract ? sub_sat(a, b)
                                      : saturatedProduct(a, b);
#else
  result[i] = operation == Add ? a + b : operation == Subtract ? a - b : a * b;
#endif
}
