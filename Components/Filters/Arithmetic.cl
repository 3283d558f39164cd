// PIXEL is the type. `operation` counts as Operation in Arithmetic.h does.
#if IS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

__kernel void combinePixels(__global const PIXEL* first, __global const PIXEL* second, __global PIXEL* result,
                            int operation, long count) {
  const long i = get_global_id(0);
  if (i >= count) return;
  const PIXEL a = first[i], b = second[i];
#if IS_INTEGER
  result[i] = operation == 0 ? add_sat(a, b) : operation == 1 ? sub_sat(a, b) : mad_sat(a, b, (PIXEL)0);
#else
  result[i] = operation == 0 ? a + b : operation == 1 ? a - b : a * b;
#endif
}
