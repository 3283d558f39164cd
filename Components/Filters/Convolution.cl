// Symmetric filters along one axis. `taps` is the whole filter, padded with zeros to a multiple of
// TAP_STEP. A work-item makes a run of outputs, so that each input it loads is used many times.

#include "Components/Filters/ConvolutionMath.h"

#define TAP_STEP 8

WX_INLINE void addTaps(float4 low, float4 high, int count, int run, const float* window, float* sums) {
  WX_UNROLL
  for (int tap = 0; tap < TAP_STEP; ++tap) {
    if (tap >= count) continue;
    const float weight = lane(tap < 4 ? low : high, tap % 4);
    WX_UNROLL
    for (int i = 0; i < run; ++i) sums[i] += weight * window[i + tap];
  }
}

// Applies TAP_STEP taps to a window of run + TAP_STEP inputs, then slides the window on. The padding, after
// the taps that are `left`, is passed over, as it would spread NaN beyond the filter's reach.
WX_INLINE void applyTaps(__global const float4* restrict taps, int left, int run, float* window,
                         float* sums) {
  if (WX_GPU && left >= TAP_STEP) {
    addTaps(taps[0], taps[1], TAP_STEP, run, window, sums);
  } else {
    addTaps(taps[0], taps[1], left, run, window, sums);
  }
  WX_UNROLL
  for (int i = 0; i < run; ++i) window[i] = window[i + TAP_STEP];
}

WX_INLINE void loadInputs(__global const float* restrict line, long stride, int first, int count, int length,
                          int mirrors, float* inputs) {
  if (first >= 0 && first + count <= length) {
    line += first * stride;
    WX_UNROLL
    for (int i = 0; i < count; ++i) inputs[i] = line[i * stride];
  } else {
    WX_UNROLL
    for (int i = 0; i < count; ++i) inputs[i] = line[extendedIndex(first + i, length, mirrors) * stride];
  }
}

#define ACROSS_RUN 32

// The volume is seen as [layer][length][stride]. Neighbouring work-items take neighbouring lines.
// Successive groups continue the same lines, and so find their inputs in the cache.
__kernel void convolveAcross(__global const float* restrict input, __global float* restrict output,
                             __global const float4* restrict taps, int radius, int mirrors, int length,
                             long stride, uint runsPerLine, uint groupsPerLayer) {
  const uint lineGroup = (uint)get_group_id(0) / runsPerLine;
  const int first = (uint)get_group_id(0) % runsPerLine * ACROSS_RUN;
  const long inLayer = (long)(lineGroup % groupsPerLayer) * get_local_size(0) + get_local_id(0);
  if (inLayer >= stride) return;
  const long start = (long)(lineGroup / groupsPerLayer) * length * stride + inLayer;

  float window[ACROSS_RUN + TAP_STEP], sums[ACROSS_RUN];
  WX_UNROLL
  for (int i = 0; i < ACROSS_RUN; ++i) sums[i] = 0.0f;
  loadInputs(input + start, stride, first - radius, ACROSS_RUN, length, mirrors, window);
  for (int tap = 0; tap <= 2 * radius; tap += TAP_STEP) {
    loadInputs(input + start, stride, first - radius + tap + ACROSS_RUN, TAP_STEP, length, mirrors,
               window + ACROSS_RUN);
    applyTaps(taps + tap / 4, 2 * radius + 1 - tap, ACROSS_RUN, window, sums);
  }
  WX_UNROLL
  for (int i = 0; i < ACROSS_RUN; ++i) {
    if (first + i < length) output[start + (first + i) * stride] = sums[i];
  }
}

#define ALONG_RUN 16

// A gap after each run puts the runs of neighbouring work-items into different banks.
WX_INLINE int skewed(int i) { return i + i / ALONG_RUN; }

// Along the first axis. Each row of a group stages a piece of an image row in `staged`, which holds
// `pitch` floats per row, so that global memory is read and written in order.
__kernel void convolveAlong(__global const float* restrict input, __global float* restrict output,
                            __global const float4* restrict taps, int radius, int mirrors, int length,
                            long rows, uint piecesPerRow, int pitch, __local float* staged) {
  const int worker = get_local_id(0), workers = get_local_size(0), piece = workers * ALONG_RUN;
  const int first = (uint)get_group_id(0) % piecesPerRow * piece;
  const long row = (long)((uint)get_group_id(0) / piecesPerRow) * get_local_size(1) + get_local_id(1);
  const int inputs = row < rows ? piece + (2 * radius / TAP_STEP + 1) * TAP_STEP : 0;
  staged += get_local_id(1) * pitch;
  input += row * length;
  for (int i = worker; i < inputs; i += 4 * workers) {
    float four[4];
    WX_UNROLL
    for (int n = 0; n < 4; ++n)
      four[n] = input[extendedIndex(first - radius + min(i + n * workers, inputs - 1), length, mirrors)];
    WX_UNROLL
    for (int n = 0; n < 4; ++n) {
      if (i + n * workers < inputs) staged[skewed(i + n * workers)] = four[n];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  __local float* own = staged + skewed(worker * ALONG_RUN);
  float window[ALONG_RUN + TAP_STEP], sums[ALONG_RUN];
  if (row < rows) {
    WX_UNROLL
    for (int i = 0; i < ALONG_RUN; ++i) {
      sums[i] = 0.0f;
      window[i] = own[i];
    }
    for (int tap = 0; tap <= 2 * radius; tap += TAP_STEP) {
      WX_UNROLL
      for (int i = 0; i < TAP_STEP; ++i) window[ALONG_RUN + i] = own[skewed(ALONG_RUN + tap) + i];
      applyTaps(taps + tap / 4, 2 * radius + 1 - tap, ALONG_RUN, window, sums);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (row < rows) {
    WX_UNROLL
    for (int i = 0; i < ALONG_RUN; ++i) own[i] = sums[i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (row >= rows) return;
  WX_UNROLL
  for (int n = 0; n < ALONG_RUN; ++n) {
    const int i = worker + n * workers;
    if (first + i < length) output[row * length + first + i] = staged[skewed(i)];
  }
}
