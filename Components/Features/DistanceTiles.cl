// A GPU's way to compare rows. Defines: KIND, a Distance, and SEARCHES, to keep only each part's best.
// A group takes 128 rows of each matrix through local memory, and a work-item sums 8 x 8 of their pairs.

#include "Common/Compute/LaunchParts.cl"
#include "Components/Features/DistancesMath.h"

#define DEPTH 16                  // elements of each row in local memory
#define QUADS (TileSide / 4 + 1)  // from one element's tile row to the next, padded against collisions

// Measured on an H100: only a search gains from unrolled steps, and unrolled divisions are very slow.
#define UNROLL (KIND == ChiSquared ? 1 : SEARCHES ? DEPTH : 1)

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
WX_INLINE int placeInTile(int item, int i) { return i / 4 * (TileSide / 2) + item * 4 + i % 4; }

WX_INLINE float4 distancesFromSums(float4 sums) {
  return makeFloat4(distanceFromSum(KIND, sums.x), distanceFromSum(KIND, sums.y),
                    distanceFromSum(KIND, sums.z), distanceFromSum(KIND, sums.w));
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

// A work-item fetches a quad from each of four rows: two of each matrix, half a tile apart.
WX_INLINE void fetchQuads(const RowPairs* pairs, __global const float* const* rows, long k, float4* quads) {
  WX_UNROLL
  for (int i = 0; i < 4; ++i)
    quads[i] =
        quadOfRow(rows[i], k, pairs->length, (i < 2 ? pairs->firstPitch : pairs->secondPitch) % 4 == 0);
}

// Quad 2 i + j of the sums is for the work-item's row i and its run of columns j.
WX_INLINE void addTerms(__local const float4* tiles, int down, int across, float4* sums) {
#pragma unroll UNROLL
  for (int k = 0; k < DEPTH; ++k) {
    __local const float4 *first = tiles + k * QUADS, *second = first + DEPTH * QUADS;
    const float4 a[2] = {first[down], first[16 + down]}, b[2] = {second[across], second[16 + across]};
    WX_UNROLL
    for (int i = 0; i < 16; ++i)
      sums[i] = withTerm(KIND, sums[i], splat(lane(a[i / 8], i / 2 % 4)), b[i % 2]);
  }
}

__kernel __attribute__((reqd_work_group_size(TileItems, 1, 1))) void compareTiles(
    __global const float* restrict first, __global const float* restrict second, RowPairs pairs,
    __global float* restrict result, __global int* restrict indices) {
  __local float4 tiles[2 * DEPTH * QUADS];
  const int item = get_local_id(0), across = item % 16, down = item / 16;
  const int fetchedK = item % 4 * 4, fetchedRow = item / 4;
  const uint part = groupNumber(0) % (uint)pairs.parts;
  const long top = (long)(groupNumber(0) / (uint)pairs.parts) * TileSide;
  const int height = min(pairs.firstCount - top, (long)TileSide);
  long left = part * pairs.partLength;
#if SEARCHES
  Least least[8];
  WX_UNROLL
  for (int i = 0; i < 8; ++i) least[i] = noLeast();
  for (const long end = min(left + pairs.partLength, pairs.secondCount); left < end; left += TileSide)
#endif
  {
    // Beyond a matrix, its last row is repeated.
    const int width = min(pairs.secondCount - left, (long)TileSide);
    __global const float* rows[4];
    WX_UNROLL
    for (int i = 0; i < 2; ++i) {
      const int row = fetchedRow + i * (TileSide / 2);
      rows[i] = first + (pairs.firstStart + top + min(row, height - 1)) * pairs.firstPitch;
      rows[2 + i] = second + (left + min(row, width - 1)) * pairs.secondPitch;
    }
    float4 quads[4], sums[16];
    WX_UNROLL
    for (int i = 0; i < 16; ++i) sums[i] = 0;
    fetchQuads(&pairs, rows, fetchedK, quads);
    for (long start = 0; start < pairs.length; start += DEPTH) {
      barrier(CLK_LOCAL_MEM_FENCE);
      WX_UNROLL
      for (int i = 0; i < 4; ++i)
        storeAcross(tiles, i / 2 * DEPTH + fetchedK, fetchedRow + i % 2 * (TileSide / 2), quads[i]);
      barrier(CLK_LOCAL_MEM_FENCE);
      // The next quads arrive while these are summed.
      if (start + DEPTH < pairs.length) fetchQuads(&pairs, rows, start + DEPTH + fetchedK, quads);
      addTerms(tiles, down, across, sums);
    }
    WX_UNROLL
    for (int i = 0; i < 16; ++i) {
      const int column = placeInTile(across, i % 2 * 4);
      const float4 distances = distancesFromSums(sums[i]);
#if SEARCHES
      WX_UNROLL
      for (int j = 0; j < 4; ++j)
        least[i / 2] = leastSoFar(least[i / 2], lane(distances, j) * searchSign(KIND),
                                  left + min(column + j, width - 1));
#else
      const int row = placeInTile(down, i / 2);
      if (row < height)
        storeQuad(result + (top + row) * pairs.resultPitch + left + column, distances, width - column,
                  pairs.resultPitch % 4 == 0);
#endif
    }
  }
#if SEARCHES
  __local Least(*found)[TileSide + 1] = (__local Least(*)[TileSide + 1]) tiles;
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
