// A window of WIDTH x HEIGHT x DEPTH voxels in one pass over the image, for a GPU. A work-item takes ROWS voxels
// of a column through a run of slices, and keeps the sums of the DEPTH outputs that each slice adds to.
// With USED, which lists the weights that are not 0, it convolves. Without, it takes the mean.

#include "Components/Filters/MeanMath.h"

#define LINES (ROWS + HEIGHT - 1)

#ifdef USED

__constant char isUsed[DEPTH * HEIGHT * WIDTH] = {USED};

WX_INLINE void addSlice(Sum inputs[LINES][WIDTH], __constant Sum* weights, Sum shrink, Sum sums[DEPTH][ROWS]) {
  WX_UNROLL
  for (int tap = 0; tap < DEPTH * HEIGHT * WIDTH; ++tap) {
    const int y = tap / WIDTH / DEPTH, z = tap / WIDTH % DEPTH, x = tap % WIDTH, i = (z * HEIGHT + y) * WIDTH + x;
    if (!isUsed[i]) continue;
    WX_UNROLL
    for (int row = 0; row < ROWS; ++row) sums[z][row] += weights[i] * inputs[row + y][x];
  }
}

WX_INLINE Sum finished(Sum sum, Sum shrink) { return sum; }

#else

WX_INLINE void addSlice(Sum inputs[LINES][WIDTH], __constant Sum* weights, Sum shrink, Sum sums[DEPTH][ROWS]) {
  Sum ofLines[LINES];
  WX_UNROLL
  for (int line = 0; line < LINES; ++line) {
    ofLines[line] = inputs[line][0] * shrink;
    WX_UNROLL
    for (int x = 1; x < WIDTH; ++x) ofLines[line] += inputs[line][x] * shrink;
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
  const uint group = get_group_id(0), inColumn = group / groups.x, inStack = inColumn / groups.y;
  const int x = group % groups.x * get_local_size(0) + get_local_id(0);
  const int y = (inColumn % groups.y * get_local_size(1) + get_local_id(1)) * ROWS;
  const int firstZ = inStack % groups.z * run, endZ = min(firstZ + run, size.z);
  if (x >= size.x || y >= size.y) return;
  const long sliceSize = size.x * size.y, volume = inStack / groups.z * sliceSize * size.z;

  int columns[WIDTH], lines[LINES];
  WX_UNROLL
  for (int i = 0; i < WIDTH; ++i) columns[i] = clamp(x + i - (WIDTH - 1) / 2, 0, size.x - 1);
  WX_UNROLL
  for (int i = 0; i < LINES; ++i) lines[i] = clamp(y + i - (HEIGHT - 1) / 2, 0, size.y - 1) * size.x;

  // sums[z] belongs to the output for which the present slice is the window's z-th.
  Sum sums[DEPTH][ROWS];
  WX_UNROLL
  for (int i = 0; i < DEPTH * ROWS; ++i) sums[i / ROWS][i % ROWS] = 0;
  _Pragma("unroll 1") for (int z = firstZ - (DEPTH - 1); z < endZ; ++z) {
    __global const Sum* slice = input + volume + clamp(z + DEPTH / 2, 0, size.z - 1) * sliceSize;
    Sum inputs[LINES][WIDTH];
    WX_UNROLL
    for (int line = 0; line < LINES; ++line) {
      WX_UNROLL
      for (int i = 0; i < WIDTH; ++i) inputs[line][i] = (slice + columns[i])[lines[line]];
    }
    addSlice(inputs, weights, (Sum)shrink, sums);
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
