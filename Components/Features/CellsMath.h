#pragma once

#include "Common/Compute/SpaceMath.h"

WX_BEGIN_MATH

// The pixels of a column that a work-item takes through a bank of filters.
enum { BankRun = 8 };

// Equal boxes in a grid: cells of pixels, which lie side by side, or blocks and windows, which begin at
// every point where they fit.
typedef struct {
  int4 whole;   // the grid's size
  int4 start;   // of the first box
  int4 size;    // of each
  int4 step;    // from one to the next
  int4 counts;  // of boxes
} Boxes;

WX_INLINE long volumeOf(int4 size) { return (long)intLane(size, 0) * intLane(size, 1) * intLane(size, 2); }

// Goes through the points of a box, x fastest.
typedef struct {
  long point;  // its number in the whole grid
  int x, y;    // within the box
} BoxWalk;

WX_INLINE BoxWalk walkFrom(const Boxes* boxes, long box, long pointInBox) {
  const int4 within = voxelAt(boxes->size, pointInBox);
  const int4 at = boxes->start + voxelAt(boxes->counts, box) * boxes->step + within;
  const long row = (long)intLane(at, 2) * intLane(boxes->whole, 1) + intLane(at, 1);
  const BoxWalk walk = {row * intLane(boxes->whole, 0) + intLane(at, 0), intLane(within, 0),
                        intLane(within, 1)};
  return walk;
}

WX_INLINE void walkOn(const Boxes* boxes, BoxWalk* walk) {
  const int4 skipped = boxes->whole - boxes->size;
  ++walk->point;
  if (++walk->x < intLane(boxes->size, 0)) return;
  walk->x = 0;
  walk->point += intLane(skipped, 0);
  if (++walk->y < intLane(boxes->size, 1)) return;
  walk->y = 0;
  walk->point += (long)intLane(skipped, 1) * intLane(boxes->whole, 0);
}

// A large cell is summed in parts, each with a histogram and a worker of its own. Nothing is shared, so the
// order of the additions is fixed.
typedef struct {
  Boxes cells;
  long partLength, parts;
  long bins, padding;
} HistogramParts;

// `part` counts those of all cells.
WX_INLINE void addToHistogram(const HistogramParts* plan, WX_GLOBAL const int* assignments,
                              WX_GLOBAL const float* weights, long part, WX_GLOBAL float* histograms) {
  const long first = part % plan->parts * plan->partLength, left = volumeOf(plan->cells.size) - first;
  BoxWalk walk = walkFrom(&plan->cells, part / plan->parts, first);
  for (long i = left < plan->partLength ? left : plan->partLength; i > 0; --i, walkOn(&plan->cells, &walk)) {
    const int bin = assignments[walk.point];
    if (bin >= 0 && bin < plan->bins) histograms[part * plan->bins + bin] += weights[walk.point];
  }
}

// `bin` counts those of all cells. Runs are summed apart, which keeps small parts from being rounded away.
WX_INLINE float sumOfParts(const HistogramParts* plan, WX_GLOBAL const float* histograms, long bin) {
  const long first = bin / plan->bins * plan->parts * plan->bins + bin % plan->bins;
  float sum = 0, run = 0;
  for (long part = 0; part < plan->parts; ++part) {
    run += histograms[first + part * plan->bins];
    if (part % 128 < 127) continue;
    sum += run;
    run = 0;
  }
  return sum + run;
}

WX_INLINE float normalisingFactor(float sumOfSquares, float epsilon) {
  const float norm = sqrt(sumOfSquares + epsilon * epsilon);
  return norm == 0 ? 0.0f : 1.0f / norm;
}

// Row i of `products` has the product of each block with the weights of a window's block `first` + i.
WX_INLINE float windowSum(const Boxes* windows, long window, WX_GLOBAL const float* products, long first,
                          int count) {
  BoxWalk walk = walkFrom(windows, window, first);
  float sum = 0;
  for (int i = 0; i < count; ++i, walkOn(windows, &walk))
    sum += products[i * volumeOf(windows->whole) + walk.point];
  return sum;
}

WX_END_MATH
