#include "Components/Filters/MeanMath.h"

// The planes are seen as [layer][length][stride]. A work-item takes a block of one line.
__kernel void sumWindows(__global const Sum* restrict input, __global Sum* restrict output, long stride,
                         long length, long radius, float shrink, long blocksPerLine, long items) {
  const long item = get_global_id(0);
  if (item >= items) return;
  const long block = item / stride, layer = block / blocksPerLine;
  const long start = layer * length * stride + (item - block * stride);
  sumWindowsOfBlock(input + start, output + start, stride, length, radius, (Sum)shrink,
                    (block - layer * blocksPerLine) * (2 * radius + 1));
}

#if WX_GPU

#define TILE 32

// From [rows][columns] to [columns][rows], a tile for each group.
__kernel void transposePlanes(__global const Sum* restrict input, __global Sum* restrict output, long rows,
                              long columns, uint tilesPerRow) {
  __local Sum tile[TILE][TILE + 1];
  const long row = (long)((uint)get_group_id(0) / tilesPerRow) * TILE;
  const long column = (long)((uint)get_group_id(0) % tilesPerRow) * TILE;
  const int height = min(rows - row, (long)TILE), width = min(columns - column, (long)TILE);
  const uint workers = get_local_size(0);
  input += row * columns + column;
  output += column * rows + row;
  for (uint first = get_local_id(0); first < TILE * TILE; first += 8 * workers) {
    Sum values[8];
    WX_UNROLL
    for (int n = 0; n < 8; ++n) {
      const uint i = first + n * workers;
      values[n] = input[min((int)(i / TILE), height - 1) * columns + min((int)(i % TILE), width - 1)];
    }
    WX_UNROLL
    for (int n = 0; n < 8; ++n) tile[(first + n * workers) / TILE][(first + n * workers) % TILE] = values[n];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = get_local_id(0); i < TILE * TILE; i += workers) {
    if (i / TILE < width && i % TILE < height) output[i / TILE * rows + i % TILE] = tile[i % TILE][i / TILE];
  }
}

#endif
