// A GPU's way to compare rows. Defines: KIND, a Distance, and SEARCHES, to keep only each part's best.
// A group takes 128 rows of each matrix through local memory, and a work-item sums 8 x 8 of their pairs.

#include "Components/Features/DistancesMath.h"

#define TILE 128
#ifndef DEPTH
#define DEPTH 16
#endif
#ifndef UNROLL
#define UNROLL 16
#endif
#ifndef AHEAD
#define AHEAD 0
#endif
#define QUADS (TILE / 4 + 1)
#define LOADS (DEPTH / 8)
#define ROW_STEP (TILE / LOADS)
#define PRAGMA(x) _Pragma(#x)
#define UNROLL_BY(n) PRAGMA(unroll n)

// Elements k to k + 3 of a row, and zeros beyond its end.
WX_INLINE float4 quadOfRow(__global const float* row, long k, long length, bool isAligned) {
  if (isAligned && k + 4 <= length) return *(__global const float4*)(row + k);
  return makeFloat4(k < length ? row[k] : 0, k + 1 < length ? row[k + 1] : 0, k + 2 < length ? row[k + 2] : 0,
                    k + 3 < length ? row[k + 3] : 0);
}

WX_INLINE void storeAcross(__local float4* tile, int k, int row, float4 quad) {
  WX_UNROLL
  for (int i = 0; i < 4; ++i) ((__local float*)tile)[(k + i) * QUADS * 4 + row] = lane(quad, i);
}

// A work-item's eight rows or columns are two runs of four, half a tile apart, so that reads do not collide.
WX_INLINE int placeInTile(int item, int i) { return i / 4 * (TILE / 2) + item * 4 + i % 4; }

WX_INLINE float4 distancesFromSums(float4 sums) {
  return makeFloat4(distanceFromSum(KIND, sums.x), distanceFromSum(KIND, sums.y), distanceFromSum(KIND, sums.z),
                    distanceFromSum(KIND, sums.w));
}

WX_INLINE void storeQuad(__global float* to, float4 quad, int room, bool isAligned) {
  if (isAligned && room >= 4) {
    *(__global float4*)to = quad;
    return;
  }
  WX_UNROLL
  for (int i = 0; i < 4; ++i) {
    if (i < room) to[i] = lane(quad, i);
  }
}

__kernel __attribute__((reqd_work_group_size(256, 1, 1))) void compareTiles(
    __global const float* restrict first, __global const float* restrict second, RowPairs pairs,
    __global float* restrict result, __global int* restrict indices) {
  __local float4 tiles[2 * (AHEAD == 2 || DEPTH == 8 ? 2 : 1) * DEPTH * QUADS];
  const int item = get_local_id(0), across = item % 16, down = item / 16;
  const int loadedK = item % (DEPTH / 4) * 4, loadedRow = item / (DEPTH / 4);
  const uint part = (uint)get_group_id(0) % (uint)pairs.parts;
  const long top = (long)((uint)get_group_id(0) / (uint)pairs.parts) * TILE;
  const int height = min(pairs.firstCount - top, (long)TILE);
  long left = part * pairs.partLength;
#if SEARCHES
  Least least[8];
  WX_UNROLL
  for (int i = 0; i < 8; ++i) least[i] = noLeast();
  for (const long end = min(left + pairs.partLength, pairs.secondCount); left < end; left += TILE)
#endif
  {
    const int width = min(pairs.secondCount - left, (long)TILE);
    float4 sums[8][2];
    WX_UNROLL
    for (int i = 0; i < 8; ++i) sums[i][0] = sums[i][1] = 0;
    __global const float *firstRows[LOADS], *secondRows[LOADS];
    float4 firstQuads[LOADS], secondQuads[LOADS];
    WX_UNROLL
    for (int i = 0; i < LOADS; ++i) {
      firstRows[i] = first + (pairs.firstStart + top + min(loadedRow + i * ROW_STEP, height - 1)) * pairs.firstPitch;
      secondRows[i] = second + (left + min(loadedRow + i * ROW_STEP, width - 1)) * pairs.secondPitch;
    }
#define FETCH(start) WX_UNROLL for (int i = 0; i < LOADS; ++i) { \
        firstQuads[i] = quadOfRow(firstRows[i], (start) + loadedK, pairs.length, pairs.firstPitch % 4 == 0); \
        secondQuads[i] = quadOfRow(secondRows[i], (start) + loadedK, pairs.length, pairs.secondPitch % 4 == 0); }
    if (AHEAD) FETCH(0)
    if (AHEAD == 2 && SEARCHES) barrier(CLK_LOCAL_MEM_FENCE);
    for (long start = 0; start < pairs.length; start += DEPTH) {
      __local float4* firstTile = tiles + (AHEAD == 2 && (start & DEPTH) ? 2 * DEPTH * QUADS : 0);
      __local float4* secondTile = firstTile + DEPTH * QUADS;
      if (!AHEAD) FETCH(start)
      if (AHEAD != 2) barrier(CLK_LOCAL_MEM_FENCE);
      WX_UNROLL
      for (int i = 0; i < LOADS; ++i) {
        storeAcross(firstTile, loadedK, loadedRow + i * ROW_STEP, firstQuads[i]);
        storeAcross(secondTile, loadedK, loadedRow + i * ROW_STEP, secondQuads[i]);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      if (AHEAD && start + DEPTH < pairs.length) FETCH(start + DEPTH)
      UNROLL_BY(UNROLL)
      for (int k = 0; k < DEPTH; ++k) {
        const float4 a[2] = {firstTile[k * QUADS + down], firstTile[k * QUADS + 16 + down]};
        const float4 b[2] = {secondTile[k * QUADS + across], secondTile[k * QUADS + 16 + across]};
        WX_UNROLL
        for (int i = 0; i < 16; ++i)
          sums[i / 2][i % 2] = withTerm(KIND, sums[i / 2][i % 2], splat(lane(a[i / 8], i / 2 % 4)), b[i % 2]);
      }
    }
    WX_UNROLL
    for (int i = 0; i < 16; ++i) {
      const int column = placeInTile(across, i % 2 * 4);
      const float4 distances = distancesFromSums(sums[i / 2][i % 2]);
#if SEARCHES
      // Columns beyond the matrix repeat its last, and so never win.
      WX_UNROLL
      for (int j = 0; j < 4; ++j)
        least[i / 2] = leastSoFar(least[i / 2], lane(distances, j) * searchSign(KIND), left + min(column + j, width - 1));
#else
      const int row = placeInTile(down, i / 2);
      if (row < height)
        storeQuad(result + (top + row) * pairs.resultPitch + left + column, distances, width - column,
                  pairs.resultPitch % 4 == 0);
#endif
    }
  }
#if SEARCHES
  __local Least(*found)[TILE + 1] = (__local Least(*)[TILE + 1])tiles;
  barrier(CLK_LOCAL_MEM_FENCE);
  WX_UNROLL
  for (int i = 0; i < 8; ++i) found[across][placeInTile(down, i)] = least[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item >= height) return;
  Least best = found[0][item];
  for (int other = 1; other < 16; ++other) best = leastOfBoth(best, found[other][item]);
  result[(top + item) * pairs.parts + part] = best.value * searchSign(KIND);
  indices[(top + item) * pairs.parts + part] = best.index;
#endif
}
