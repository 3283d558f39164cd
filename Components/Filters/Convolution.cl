// Symmetric filters along one axis. `taps` is the whole filter, padded with zeros to a multiple of
// TapStep. A work-item makes a run of outputs, so that each input it loads is used many times.

#include "Components/Filters/ConvolutionMath.h"

WX_INLINE void addTaps(float4 low, float4 high, int count, int run, const float* window, float* sums) {
  WX_UNROLL
  for (int tap = 0; tap < TapStep; ++tap) {
    if (tap >= count) continue;
    const float weight = lane(tap < 4 ? low : high, tap % 4);
    WX_UNROLL
    for (int i = 0; i < run; ++i) sums[i] += weight * window[i + tap];
  }
}

// Applies TapStep taps to a window of run + TapStep inputs, then slides the window on. The padding, after
// the taps that are `left`, is passed over, as it would spread NaN beyond the filter's reach.
WX_INLINE void applyTaps(__global const float4* restrict taps, int left, int run, float* window,
                         float* sums) {
  if (WX_GPU && left >= TapStep) {
    addTaps(taps[0], taps[1], TapStep, run, window, sums);
  } else {
    addTaps(taps[0], taps[1], left, run, window, sums);
  }
  WX_UNROLL
  for (int i = 0; i < run; ++i) window[i] = window[i + TapStep];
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

// The volume is seen as [layer][length][stride]. Neighbouring work-items take neighbouring lines.
// Successive groups continue the same lines, and so find their inputs in the cache.
__kernel void convolveAcross(__global const float* restrict input, __global float* restrict output,
                             __global const float4* restrict taps, int radius, int mirrors, int length,
                             long stride, uint runsPerLine, uint groupsPerLayer) {
  const uint lineGroup = (uint)get_group_id(0) / runsPerLine;
  const int first = (uint)get_group_id(0) % runsPerLine * AcrossRun;
  const long inLayer = (long)(lineGroup % groupsPerLayer) * get_local_size(0) + get_local_id(0);
  if (inLayer >= stride) return;
  const long start = (long)(lineGroup / groupsPerLayer) * length * stride + inLayer;

  float window[AcrossRun + TapStep], sums[AcrossRun];
  WX_UNROLL
  for (int i = 0; i < AcrossRun; ++i) sums[i] = 0.0f;
  loadInputs(input + start, stride, first - radius, AcrossRun, length, mirrors, window);
  for (int tap = 0; tap <= 2 * radius; tap += TapStep) {
    loadInputs(input + start, stride, first - radius + tap + AcrossRun, TapStep, length, mirrors,
               window + AcrossRun);
    applyTaps(taps + tap / 4, 2 * radius + 1 - tap, AcrossRun, window, sums);
  }
  WX_UNROLL
  for (int i = 0; i < AcrossRun; ++i) {
    if (first + i < length) output[start + (first + i) * stride] = sums[i];
  }
}

// A gap after each run puts the runs of neighbouring work-items into different banks.
WX_INLINE int skewed(int i) { return i + i / AlongRun; }

// Along the first axis. Each row of a group stages a piece of an image row in `staged`, which holds
// `pitch` floats per row, so that global memory is read and written in order.
__kernel void convolveAlong(__global const float* restrict input, __global float* restrict output,
                            __global const float4* restrict taps, int radius, int mirrors, int length,
                            long rows, uint piecesPerRow, int pitch, __local float* staged) {
  const int worker = get_local_id(0), workers = get_local_size(0), piece = workers * AlongRun;
  const int first = (uint)get_group_id(0) % piecesPerRow * piece;
  const long row = (long)((uint)get_group_id(0) / piecesPerRow) * get_local_size(1) + get_local_id(1);
  const int inputs = row < rows ? piece + (2 * radius / TapStep + 1) * TapStep : 0;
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

  __local float* own = staged + skewed(worker * AlongRun);
  float window[AlongRun + TapStep], sums[AlongRun];
  if (row < rows) {
    WX_UNROLL
    for (int i = 0; i < AlongRun; ++i) {
      sums[i] = 0.0f;
      window[i] = own[i];
    }
    for (int tap = 0; tap <= 2 * radius; tap += TapStep) {
      WX_UNROLL
      for (int i = 0; i < TapStep; ++i) window[AlongRun + i] = own[skewed(AlongRun + tap) + i];
      applyTaps(taps + tap / 4, 2 * radius + 1 - tap, AlongRun, window, sums);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (row < rows) {
    WX_UNROLL
    for (int i = 0; i < AlongRun; ++i) own[i] = sums[i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (row >= rows) return;
  WX_UNROLL
  for (int n = 0; n < AlongRun; ++n) {
    const int i = worker + n * workers;
    if (first + i < length) output[row * length + first + i] = staged[skewed(i)];
  }
}
