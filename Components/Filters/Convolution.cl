// Symmetric filters. A work-item makes a run of outputs, so that each input it loads is used many times.
// `taps` is the whole filter in pairs, so one float that is no tap comes first.

#include "Common/Compute/LaunchParts.cl"
#include "Components/Filters/ConvolutionMath.h"

WX_INLINE void startRun(__global const float2* restrict taps, const float* window, float* sums) {
  WX_UNROLL
  for (int i = 0; i < FilterRun; ++i) sums[i] = taps[0].y * window[i];
}

// Applies a step of taps to a window of FilterRun + TapStep inputs, then slides the window on. The last step
// stops short, as taps of zero would spread NaN beyond the filter's reach.
WX_INLINE void applyStep(__global const float2* restrict taps, int done, int radius, float* window,
                         float* sums) {
  WX_UNROLL
  for (int tap = 0; tap < TapStep; tap += 2) {
    if (tap > 0 && done + tap >= 2 * radius) continue;
    const float2 pair = (taps + 1 + done / 2)[tap / 2];
    WX_UNROLL
    for (int i = 0; i < FilterRun; ++i) {
      sums[i] += pair.x * window[i + tap + 1];
      sums[i] += pair.y * window[i + tap + 2];
    }
  }
  WX_UNROLL
  for (int i = 1; i < FilterRun; ++i) window[i] = window[i + TapStep];
}

WX_INLINE void loadInputs(__global const float* restrict line, const FilterPass* pass, int first, int count,
                          float* inputs) {
  if (first >= 0 && first + count <= pass->length) {
    line += first * pass->stride;
    WX_UNROLL
    for (int i = 0; i < count; ++i, line += pass->stride) inputs[i] = *line;
  } else {
    WX_UNROLL
    for (int i = 0; i < count; ++i)
      inputs[i] = line[extendedIndex(first + i, pass->length, pass->mirrors) * pass->stride];
  }
}

WX_INLINE void filterAcross(__global const float* restrict line, const FilterPass* pass,
                            __global const float2* restrict taps, int first, float* sums) {
  float window[FilterRun + TapStep];
  first -= pass->radius;
  loadInputs(line, pass, first, FilterRun, window);
  startRun(taps, window, sums);
#pragma unroll 1
  for (int done = 0; done < 2 * pass->radius; done += TapStep) {
    loadInputs(line, pass, first + FilterRun + done, TapStep, window + FilterRun);
    applyStep(taps, done, pass->radius, window, sums);
  }
}

WX_INLINE void filterAlong(__local const float* row, int radius, __global const float2* restrict taps,
                           float* sums) {
  float window[FilterRun + TapStep];
  WX_UNROLL
  for (int i = 0; i < FilterRun; ++i) window[i] = row[i * StagedPitch];
  startRun(taps, window, sums);
#pragma unroll 1
  for (int done = 0; done < 2 * radius; done += TapStep, row += TapStep * StagedPitch) {
    WX_UNROLL
    for (int i = FilterRun; i < FilterRun + TapStep; ++i) window[i] = row[i * StagedPitch];
    applyStep(taps, done, radius, window, sums);
  }
}

// A group makes a run of each line of a piece. Successive groups continue the same lines, and so find their
// inputs in the cache. `staged` holds the runs, with a halo of lines if the rows are filtered too, and from
// `pass.finished` on those that are done.
__kernel void convolve(__global const float* restrict input, __global float* restrict output,
                       __global const float2* restrict taps, FilterPass pass, __local float* staged) {
  const int worker = get_local_id(0), workers = get_local_size(0);
  const uint pieceNumber = groupNumber(0) / pass.runsPerLine;
  const int first = groupNumber(0) % pass.runsPerLine * FilterRun;
  const long firstLine = (long)(pieceNumber % pass.piecesPerLayer) * pass.piece;
  const long layer = (long)(pieceNumber / pass.piecesPerLayer) * pass.length * pass.lines;
  const int lines = (int)min((long)pass.piece, pass.lines - firstLine);
  __local float* finished = staged + pass.finished;
  float sums[FilterRun];

#pragma unroll 1
  for (int line = worker; line < lines + 2 * pass.rowRadius; line += workers) {
    long own = firstLine + line - pass.rowRadius;
    if (pass.rowRadius > 0) own = extendedIndex((int)own, (int)pass.lines, pass.mirrors);
    // Equal to `first`. A compiler would otherwise hold the offsets of a whole run in registers for this
    // loop.
    const int unhoisted = first + (line >> 30);
    filterAcross(input + layer + own * pass.lineStride, &pass, taps + pass.taps, unhoisted, sums);
    WX_UNROLL
    for (int i = 0; i < FilterRun; ++i) staged[line * StagedPitch + i] = sums[i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll 1
  for (int task = worker; pass.rowRadius > 0 && (task & -FilterRun) < lines; task += workers) {
    const int start = (task & -FilterRun) * StagedPitch + (task & (FilterRun - 1));
    filterAlong(staged + start, pass.rowRadius, taps + pass.rowTaps, sums);
    WX_UNROLL
    for (int i = 0; i < FilterRun; ++i) finished[start + i * StagedPitch] = sums[i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll 1
  for (int line = worker; line < lines; line += workers) {
    __global float* target = output + layer + (firstLine + line) * pass.lineStride + first * pass.stride;
    WX_UNROLL
    for (int i = 0; i < FilterRun; ++i) sums[i] = finished[line * StagedPitch + i];
    WX_UNROLL
    for (int i = 0; i < FilterRun; ++i, target += pass.stride) {
      if (i < pass.length - first) *target = sums[i];
    }
  }
}
