#pragma once

// What a pixel adds to the comparison of a projection with the fixed image (Penney et al. 1998). All images
// are sheets of one layout.

#include "Common/Compute/RealsMath.h"

WX_BEGIN_MATH

// With g the projection's gradient and f the fixed image's, the four sums of each pass are:
enum {
  CorrelatesGradients,  // f . g, g . g, and g along x and y
  FindsSteepest,        // not sums: the largest g along x and y, within the mask or not
  SubtractsGradients,   // of v / (v + (f - factor g)^2), over both axes
  MeasuresPattern       // of d^2 / (v + d^2), for the steps d between neighbours in fixed - factor projection
};

enum { PatternRadius = 3 };

// The sheets of the fixed side. A pixel's use is 1 if it counts, 0 if it does not, and -1 on the border.
enum { UseSheet, FixedSheet, FixedXSheet, FixedYSheet, FixedSheetCount };

typedef struct {
  float4 variances;  // the v of each axis
  int stride, length;
  int first, end;  // the pixels to visit
  int partLength, pass;
  int padding[2];
} Comparison;

// ITK's Sobel operator for volumes, as it acts on a single slice.
WX_LANEWISE(Reals) void sobelAt(WX_GLOBAL const float* at, int stride, Reals zero, Reals* gradient) {
  const Reals falling = loadReals(at + stride + 1, zero) - loadReals(at - stride - 1, zero);
  const Reals rising = loadReals(at - stride + 1, zero) - loadReals(at + stride - 1, zero);
  gradient[0] = 5.0f * (falling + rising) + 12.0f * (loadReals(at + 1, zero) - loadReals(at - 1, zero));
  gradient[1] =
      5.0f * (falling - rising) + 12.0f * (loadReals(at + stride, zero) - loadReals(at - stride, zero));
}

WX_LANEWISE(Reals)
Reals patternAt(const Comparison* work, WX_GLOBAL const float* fixed, WX_GLOBAL const float* projected,
                float factor, Reals zero) {
  const Reals own = loadReals(fixed, zero) - factor * loadReals(projected, zero);
  Reals sum = zero;
  for (int y = -PatternRadius; y <= PatternRadius; ++y) {
    WX_UNROLL
    for (int x = -PatternRadius; x <= PatternRadius; ++x) {
      const int offset = y * work->stride + x;
      const Reals step = loadReals(fixed + offset, zero) - factor * loadReals(projected + offset, zero) - own;
      sum += step * step / (lane(work->variances, 0) + step * step);
    }
  }
  return sum;
}

// Both pointers are at the pixel.
WX_LANEWISE(Reals)
void comparePixel(const Comparison* work, int pass, WX_GLOBAL const float* fixed,
                  WX_GLOBAL const float* projected, float4 factors, Reals zero, Reals* sums) {
  const long length = work->length;
  const Reals use = loadReals(fixed + UseSheet * length, zero);
  if (pass == MeasuresPattern) {
    sums[0] +=
        use > 0.0f ? patternAt(work, fixed + FixedSheet * length, projected, lane(factors, 0), zero) : zero;
    return;
  }
  Reals gradient[2];
  sobelAt(projected, work->stride, zero, gradient);
  WX_UNROLL
  for (int axis = 0; axis < 2; ++axis) {
    const Reals own = use > 0.0f ? gradient[axis] : zero;
    const Reals other = loadReals(fixed + (FixedXSheet + axis) * length, zero);
    const float variance = lane(work->variances, axis);
    if (pass == FindsSteepest) {
      sums[axis] = use >= 0.0f ? atLeast(gradient[axis], sums[axis]) : sums[axis];
    } else if (pass == CorrelatesGradients) {
      sums[0] += own * other;
      sums[1] += own * own;
      sums[2 + axis] += own;
    } else if (variance > 0.0f) {
      const Reals miss = other - lane(factors, axis) * own;
      sums[0] += use > 0.0f ? variance / (variance + miss * miss) : zero;
    }
  }
}

WX_INLINE float neutralOf(int pass) { return pass == FindsSteepest ? -INFINITY : 0.0f; }

WX_END_MATH
