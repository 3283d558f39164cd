#pragma once

// Sums over a sliding window, after van Herk (1992). A line is cut into blocks as long as the window, and
// each sum is that of a backward and a forward sweep. So the cost is the same for any radius, and as nothing
// is subtracted, no value leaves a trace outside its windows.
//
// Integers are added as they are. Reals are first multiplied by `shrink`, a power of two that keeps their sum
// finite, and come out as means.

#include "Common/Compute/CompatMath.h"

#ifdef __OPENCL_VERSION__
// A GPU needs several loads under way.
#define SWEEP_BATCH (WX_GPU ? 8 : 1)
#define ON_SUMS WX_INLINE
#else
#include <limits>
#define SWEEP_BATCH 1
#define ON_SUMS WX_LANEWISE(Sum, class Scalar)
#define SUM_IS_REAL std::is_floating_point_v<Scalar>
#define LARGEST_SUM std::numeric_limits<Scalar>::max()
#endif

WX_BEGIN_MATH

// A group transposes a square of this side.
enum { TransposedTile = 32 };

WX_INLINE long indexWithin(long i, long length) { return i < 0 ? 0 : i < length ? i : length - 1; }

ON_SUMS Sum finishedSum(Sum sum, long terms, Scalar shrink) {
  if (!SUM_IS_REAL) return sum;
  // Rounding must not make a finite mean infinite. For any other, `largest` is NaN and limits nothing.
  const Sum mean = sum / ((Scalar)terms * shrink), largest = (sum - sum) + LARGEST_SUM;
  const Sum capped = mean > largest ? largest : mean;
  return capped < -largest ? -largest : capped;
}

enum SweepKind { OnlyAdds, StoresSums, FinishesSums };

// Adds `count` inputs to `total`, from `from` on in the direction `step`. Before each, the sum so far goes to
// the output that lies as far from `to`.
ON_SUMS
Sum sweep(WX_GLOBAL const Sum* input, WX_GLOBAL Sum* output, long stride, long length, long terms,
          Scalar shrink, enum SweepKind kind, long from, long to, int step, long count, Sum total) {
  const Sum none = {0};
  Sum recent = none;
  for (long done = 0; done < count; done += SWEEP_BATCH) {
    Sum inputs[SWEEP_BATCH], stored[SWEEP_BATCH];
    WX_UNROLL
    for (int i = 0; i < SWEEP_BATCH; ++i) {
      inputs[i] = input[indexWithin(from + step * (done + i), length) * stride];
      stored[i] = kind == FinishesSums && done + i < count ? output[(to + done + i) * stride] : none;
    }
    WX_UNROLL
    for (int i = 0; i < SWEEP_BATCH; ++i) {
      if (done + i >= count) continue;
      const Sum sum = total + recent;
      if (kind == StoresSums) output[(to + step * (done + i)) * stride] = sum;
      if (kind == FinishesSums)
        output[(to + done + i) * stride] = finishedSum(stored[i] + sum, terms, shrink);
      recent += SUM_IS_REAL ? inputs[i] * shrink : inputs[i];
    }
    // What rounding keeps out of the total stays in `recent`, so the error does not grow with the window.
    if (SUM_IS_REAL && ((done + SWEEP_BATCH) & 15) == 0) {
      const Sum sum = total + recent, rest = recent - (sum - total);
      total = sum;
      recent = rest - rest == none ? rest : none;  // unless it is not finite
    }
  }
  return total + recent;
}

// The block of a line that starts at `first`.
ON_SUMS
void sumWindowsOfBlock(WX_GLOBAL const Sum* input, WX_GLOBAL Sum* output, long stride, long length,
                       long radius, Scalar shrink, long first) {
  const long terms = 2 * radius + 1, last = indexWithin(first + terms - 1, length), count = last - first + 1;
  // All the block's windows share the inputs from `low` to `high`.
  const long low = last - radius, high = first + radius;
  const long lowInside = indexWithin(low, length), highInside = indexWithin(high, length);
  const Sum none = {0};
  Sum shared = none;
  if (low < lowInside) shared += input[0] * (shrink * (Scalar)(lowInside - low));
  if (high > highInside) shared += input[highInside * stride] * (shrink * (Scalar)(high - highInside));
  shared = sweep(input, output, stride, length, terms, shrink, OnlyAdds, highInside, 0, -1,
                 highInside - lowInside + 1, shared);
  sweep(input, output, stride, length, terms, shrink, StoresSums, low - 1, last, -1, count, shared);
  sweep(input, output, stride, length, terms, shrink, FinishesSums, high + 1, first, 1, count, none);
}

WX_END_MATH
