// A window of WIDTH x HEIGHT x DEPTH voxels in one pass over the image, for a GPU. A work-item takes ROWS
// voxels of a column through a run of slices, and keeps the sums of the DEPTH outputs that each slice adds
// to. It takes the mean, or with HAS_ZEROS, which says whether any weight is 0, it convolves.

#include "Common/Compute/LaunchParts.cl"
#include "Components/Filters/MeanMath.h"

#define LINES (ROWS + HEIGHT - 1)

// The column that the window's i-th reads.
WX_INLINE int columnAt(int x, int i, int width) { return clamp(x + i - (WIDTH - 1) / 2, 0, width - 1); }

#ifdef HAS_ZEROS

WX_INLINE void addSlice(__global const Sum* slice, int x, int width, const int* lines,
                        __constant Sum* weights, Sum shrink, Sum sums[DEPTH][ROWS]) {
  // Unrolled, the compiler keeps all the weights in registers, or else spills them.
#if WIDTH * HEIGHT * DEPTH * SUM_BYTES <= 500
#pragma unroll
#else
#pragma unroll 1
#endif
  for (int i = 0; i < WIDTH; ++i) {
    Sum inputs[LINES];
    WX_UNROLL
    for (int line = 0; line < LINES; ++line) inputs[line] = (slice + columnAt(x, i, width))[lines[line]];
    WX_UNROLL
    for (int tap = 0; tap < DEPTH * HEIGHT; ++tap) {
      const Sum weight = weights[tap * WIDTH + i];
      if (HAS_ZEROS && weight == 0) continue;
      WX_UNROLL
      for (int row = 0; row < ROWS; ++row) sums[tap / HEIGHT][row] += weight * inputs[row + tap % HEIGHT];
    }
  }
}

WX_INLINE Sum finished(Sum sum, Sum shrink) { return sum; }

#else

WX_INLINE void addSlice(__global const Sum* slice, int x, int width, const int* lines,
                        __constant Sum* weights, Sum shrink, Sum sums[DEPTH][ROWS]) {
  Sum ofLines[LINES];
  WX_UNROLL
  for (int line = 0; line < LINES; ++line) {
    ofLines[line] = 0;
    WX_UNROLL
    for (int i = 0; i < WIDTH; ++i) ofLines[line] += (slice + columnAt(x, i, width))[lines[line]] * shrink;
  }
  WX_UNROLL
  for (int row = 0; row < ROWS; ++row) {
    Sum ofSlice = ofLines[row];
    WX_UNROLL
    for (int y = 1; y < HEIGHT; ++y) ofSlice += ofLines[row + y];
    WX_UNROLL
    for (int z = 0; z < DEPTH; ++z) sums[z][row] += ofSlice;
  }
}

WX_INLINE Sum finished(Sum sum, Sum shrink) { return finishedSum(sum, WIDTH * HEIGHT * DEPTH, shrink); }

#endif

// `groups` counts them along x, y and z of one volume. The weights are flipped already.
__kernel void applySmallStencil(__global const Sum* restrict input, __global Sum* restrict output,
                                __constant Sum* weights, float shrink, int4 size, uint4 groups, int run) {
  const uint group = groupNumber(0), inColumn = group / groups.x, inStack = inColumn / groups.y;
  const int x = group % groups.x * get_local_size(0) + get_local_id(0);
  const int y = (inColumn % groups.y * get_local_size(1) + get_local_id(1)) * ROWS;
  const int firstZ = inStack % groups.z * run, endZ = min(firstZ + run, size.z);
  if (x >= size.x || y >= size.y) return;
  const long sliceSize = size.x * size.y, volume = inStack / groups.z * sliceSize * size.z;

  int lines[LINES];
  WX_UNROLL
  for (int i = 0; i < LINES; ++i) lines[i] = clamp(y + i - (HEIGHT - 1) / 2, 0, size.y - 1) * size.x;

  // sums[z] belongs to the output for which the present slice is the window's z-th.
  Sum sums[DEPTH][ROWS];
  WX_UNROLL
  for (int i = 0; i < DEPTH * ROWS; ++i) sums[i / ROWS][i % ROWS] = 0;
  _Pragma("unroll 1") for (int z = firstZ - (DEPTH - 1); z < endZ; ++z) {
    __global const Sum* slice = input + volume + clamp(z + DEPTH / 2, 0, size.z - 1) * sliceSize;
    addSlice(slice, x, size.x, lines, weights, (Sum)shrink, sums);
    WX_UNROLL
    for (int row = 0; row < ROWS; ++row) {
      if (z >= firstZ && y + row < size.y)
        output[volume + z * sliceSize + (y + row) * size.x + x] = finished(sums[DEPTH - 1][row], (Sum)shrink);
      WX_UNROLL
      for (int later = DEPTH - 1; later > 0; --later) sums[later][row] = sums[later - 1][row];
      sums[0][row] = 0;
    }
  }
}
