#include "Common/Compute/GroupMath.h"
#include "Components/Features/CellsMath.h"

__kernel void sumCellParts(HistogramParts plan, __global const int* restrict assignments,
                           __global const float* restrict weights, __global float* restrict histograms) {
  const long part = get_global_id(0);
  if (part < volumeOf(plan.cells.counts) * plan.parts)
    addToHistogram(&plan, assignments, weights, part, histograms);
}

__kernel void joinCellParts(HistogramParts plan, __global const float* restrict ofParts,
                            __global float* restrict histograms) {
  const long bin = get_global_id(0);
  if (bin < volumeOf(plan.cells.counts) * plan.bins) histograms[bin] = sumOfParts(&plan, ofParts, bin);
}

// A team of `lanes` work-items takes a block.
__kernel void joinBlocks(Boxes blocks, __global const float* restrict cells, long bins, long pitch,
                         float epsilon, int lanes, __global float* restrict result) {
  const long block = get_global_id(0) / lanes;
  const int member = get_local_id(0) % lanes;
  const long cellCount = block < volumeOf(blocks.counts) ? volumeOf(blocks.size) : 0;
  const BoxWalk start = walkFrom(&blocks, block, 0);
  BoxWalk walk = start;
  float squares = 0;
  for (long cell = 0; cell < cellCount; ++cell, walkOn(&blocks, &walk)) {
    __global const float* values = cells + walk.point * pitch;
    for (long bin = member; bin < bins; bin += lanes) squares += values[bin] * values[bin];
  }
#if WX_GPU
  __local float shares[MaxWideGroup];
  shares[get_local_id(0)] = squares;
  barrier(CLK_LOCAL_MEM_FENCE);
  squares = 0;
  for (int other = 0; other < lanes; ++other) squares += shares[get_local_id(0) - member + other];
#endif
  const float factor = normalisingFactor(squares, epsilon);
  walk = start;
  for (long cell = 0; cell < cellCount; ++cell, walkOn(&blocks, &walk)) {
    __global const float* values = cells + walk.point * pitch;
    __global float* to = result + (block * cellCount + cell) * bins;
    for (long bin = member; bin < bins; bin += lanes) to[bin] = values[bin] * factor;
  }
}

__kernel void scoreWindows(Boxes windows, __global const float* restrict products, long first, int count,
                           float bias, __global float* restrict scores) {
  const long window = get_global_id(0);
  if (window >= volumeOf(windows.counts)) return;
  scores[window] = (first == 0 ? bias : scores[window]) + windowSum(&windows, window, products, first, count);
}
