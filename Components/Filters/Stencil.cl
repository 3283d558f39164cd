#include "Components/Filters/StencilMath.h"

#if SUM_IS_REAL

// For a stencil of any shape. A work-item makes outputs that lie `itemsPerRow` apart in one row. It adds the
// taps from `firstTap`, which is in `firstRow`, up to `endTap`, to the sums that an earlier launch has left.
__kernel void applyStencil(__global const Sum* restrict input, __global Sum* restrict output,
                           PlaneSize planes, __global const StencilRow* restrict rows, int firstRow,
                           int firstTap, int endTap, __global const int* restrict columns,
                           __global const Sum* restrict weights, int itemsPerRow, long items) {
  const long item = get_global_id(0), row = item / itemsPerRow;
  if (item >= items) return;
  const int first = item - row * itemsPerRow, width = planes.size[0];
  const RowPlace place = placeOfRow(&planes, row);
  Sum sums[StencilOutputs];
  WX_UNROLL
  for (int i = 0; i < StencilOutputs; ++i)
    sums[i] =
        firstTap > 0 && first + i * itemsPerRow < width ? output[row * width + first + i * itemsPerRow] : 0;
  for (int r = firstRow, tap = firstTap; tap < endTap; ++r) {
    __global const Sum* line = input + startOfRowRead(&planes, &place, rows + r);
    for (const int end = min(rows[r].end, endTap); tap < end; ++tap) {
      const int x = first + columns[tap];
      const Sum weight = weights[tap];
      WX_UNROLL
      for (int i = 0; i < StencilOutputs; ++i)
        sums[i] += weight * line[clamp(x + i * itemsPerRow, 0, width - 1)];
    }
  }
  WX_UNROLL
  for (int i = 0; i < StencilOutputs; ++i) {
    if (first + i * itemsPerRow < width) output[row * width + first + i * itemsPerRow] = sums[i];
  }
}

#endif
