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

// From [rows][columns] to [columns][rows], a tile for each group.
__kernel void transposePlanes(__global const Sum* restrict input, __global Sum* restrict output, long rows,
                              long columns, uint tilesPerRow) {
  __local Sum tile[TransposedTile][TransposedTile + 1];
  const long row = (long)((uint)get_group_id(0) / tilesPerRow) * TransposedTile;
  const long column = (long)((uint)get_group_id(0) % tilesPerRow) * TransposedTile;
  const int height = min(rows - row, (long)TransposedTile),
            width = min(columns - column, (long)TransposedTile);
  const uint workers = get_local_size(0);
  input += row * columns + column;
  output += column * rows + row;
  for (uint first = get_local_id(0); first < TransposedTile * TransposedTile; first += 8 * workers) {
    Sum values[8];
    WX_UNROLL
    for (int n = 0; n < 8; ++n) {
      const uint i = first + n * workers;
      values[n] = input[min((int)(i / TransposedTile), height - 1) * columns +
                        min((int)(i % TransposedTile), width - 1)];
    }
    WX_UNROLL
    for (int n = 0; n < 8; ++n)
      tile[(first + n * workers) / TransposedTile][(first + n * workers) % TransposedTile] = values[n];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = get_local_id(0); i < TransposedTile * TransposedTile; i += workers) {
    if (i / TransposedTile < width && i % TransposedTile < height)
      output[i / TransposedTile * rows + i % TransposedTile] = tile[i % TransposedTile][i / TransposedTile];
  }
}

#endif
