#pragma once

// The joint histogram of fixed and moving values, with B-spline windows (Mattes et al. 2003).

#include "Common/Compute/CompatMath.h"

// The address space of a metric's table: see Finish.cl.
#if defined(__OPENCL_VERSION__) && LOCAL_TABLE
#define WX_TABLE __local
#else
#define WX_TABLE WX_GLOBAL
#endif

WX_BEGIN_MATH

// What one sample adds to the histogram in all. 4,095 samples fit into 32 bits.
enum { HistogramUnit = 1 << 20 };

typedef struct {
  // The weights of four successive bins, and their derivatives, as cubics in the position within a bin.
  float4 weights[4];
  float4 derivatives[4];
  float low, high;  // values are kept within these
  float binsPerValue;
  float firstBinAtLow, firstDerivativeBinAtLow;
  int bins, taps, padding;
} HistogramAxis;

typedef struct {
  HistogramAxis fixed, moving;
  float movingMin, movingMax;
  int rowLength;  // three more than the moving bins, so that four taps can always be touched
  int cells;      // 0 for a metric without a histogram
} JointHistogram;

typedef struct {
  float4 weights;
  int first;
} Window;

WX_INLINE Window windowAt(const float4* cubic, float firstBin) {
  const int first = (int)firstBin;
  const float t = firstBin - (float)first;
  const Window window = {cubic[0] + t * (cubic[1] + t * (cubic[2] + t * cubic[3])), first};
  return window;
}

WX_INLINE float binsAboveLow(const HistogramAxis* axis, float value) {
  return (clamped(value, axis->low, axis->high) - axis->low) * axis->binsPerValue;
}

WX_INLINE Window valueWindow(const HistogramAxis* axis, float value) {
  return windowAt(axis->weights, binsAboveLow(axis, value) + axis->firstBinAtLow);
}

WX_INLINE Window derivativeWindow(const HistogramAxis* axis, float value) {
  return windowAt(axis->derivatives, binsAboveLow(axis, value) + axis->firstDerivativeBinAtLow);
}

// Interpolation overshoots the image's extremes. Such values are squeezed smoothly into the margin.
WX_INLINE float limitMoving(const JointHistogram* histogram, float value, float* derivative) {
  *derivative = 1.0f;
  if (value <= histogram->movingMax && value >= histogram->movingMin) return value;
  const float margin = histogram->moving.high - histogram->movingMax;
  const bool isAbove = value > histogram->movingMax;
  const float excess = isAbove ? value - histogram->movingMax : histogram->movingMin - value;
  *derivative = margin > 1e-10f ? exp(-excess / margin) : 0.0f;
  return isAbove ? histogram->moving.high - margin * *derivative
                 : histogram->moving.low + margin * *derivative;
}

// A sample adds to `fixed.taps` rows of four cells, the first of them at `cell`.
typedef struct {
  float4 fixedWeights, movingWeights;
  int cell;
} HistogramEntry;

WX_INLINE HistogramEntry histogramEntry(const JointHistogram* histogram, float fixedValue,
                                        float movingValue) {
  float derivative;
  const Window fixed = valueWindow(&histogram->fixed, fixedValue);
  const Window moving = valueWindow(&histogram->moving, limitMoving(histogram, movingValue, &derivative));
  const HistogramEntry entry = {fixed.weights * (float)HistogramUnit, moving.weights,
                                fixed.first * histogram->rowLength + moving.first};
  return entry;
}

WX_INLINE int4 entryCounts(const HistogramEntry* entry, int row) {
  return truncated(entry->movingWeights * lane(entry->fixedWeights, row) + 0.5f);
}

// The derivative, with respect to the moving value, of a sample's windowed sum over a table of cells.
WX_INLINE float tableDerivative(const JointHistogram* histogram, WX_TABLE const float* table,
                                float fixedValue, float movingValue) {
  float limiterDerivative;
  const Window fixed = valueWindow(&histogram->fixed, fixedValue);
  const Window moving =
      derivativeWindow(&histogram->moving, limitMoving(histogram, movingValue, &limiterDerivative));
  float4 sum = splat(0.0f);
  for (int row = 0; row < histogram->fixed.taps; ++row) {
    const int cell = (fixed.first + row) * histogram->rowLength + moving.first;
    sum +=
        makeFloat4(table[cell], table[cell + 1], table[cell + 2], table[cell + 3]) * lane(fixed.weights, row);
  }
  return sumOfLanes(sum * moving.weights, 4) * limiterDerivative * histogram->moving.binsPerValue;
}

WX_END_MATH
