#include "Common/Compute/GroupMath.h"
#include "Components/Features/DistancesMath.h"

static float distanceOfRows(int kind, __global const float* a, __global const float* b, long length) {
  float4 sums = 0;
  long k = 0;
  for (; k + 4 <= length; k += 4) sums = withTerm(kind, sums, loadFour(a + k), loadFour(b + k));
  for (; k < length; ++k) sums = withTerm(kind, sums, makeFloat4(a[k], 0, 0, 0), makeFloat4(b[k], 0, 0, 0));
  return distanceFromSum(kind, sumOfLanes(sums, 4));
}

// A work-item compares a row with a part of `second`. With `indices` it stores only the part's best.
__kernel void compareRows(__global const float* restrict first, __global const float* restrict second,
                          RowPairs pairs, __global float* restrict result, __global int* restrict indices,
                          int kind) {
  const long task = get_global_id(0), row = task / pairs.parts, begin = task % pairs.parts * pairs.partLength;
  if (row >= pairs.firstCount) return;
  const long end = min(begin + pairs.partLength, pairs.secondCount);
  Least least = noLeast();
  for (long column = begin; column < end; ++column) {
    const float distance = distanceOfRows(kind, first + (pairs.firstStart + row) * pairs.firstPitch,
                                          second + column * pairs.secondPitch, pairs.length);
    if (!indices) result[row * pairs.resultPitch + column] = distance;
    least = leastSoFar(least, distance * searchSign(kind), (int)column);
  }
  if (!indices) return;
  result[task] = least.value * searchSign(kind);
  indices[task] = least.index;
}

// A team of `lanes` work-items searches a part of a row. If the elements are themselves the best of parts,
// `origins` holds their indices.
__kernel void searchRows(__global const float* restrict matrix, __global const int* restrict origins,
                         long rows, long length, long pitch, long partLength, long parts, float sign,
                         int lanes, __global float* restrict values, __global int* restrict indices) {
  const long task = get_global_id(0) / lanes, row = task / parts, begin = task % parts * partLength;
  const int member = get_local_id(0) % lanes;
  const long end = row < rows ? min(begin + partLength, length) : 0;
  Least least = noLeast();
  for (long column = begin + member; column < end; column += lanes)
    least = leastSoFar(least, matrix[row * pitch + column] * sign, (int)column);
#if WX_GPU
  __local Least found[MaxWideGroup];
  found[get_local_id(0)] = least;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int other = 1; member == 0 && other < lanes; ++other)
    least = leastOfBoth(least, found[get_local_id(0) + other]);
#endif
  if (member > 0 || row >= rows) return;
  values[task] = least.value * sign;
  indices[task] = origins && least.index >= 0 ? origins[row * pitch + least.index] : least.index;
}
