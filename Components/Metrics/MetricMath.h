#pragma once

// The formulas of a sampled metric, which its header supplies under these names:
//
//   addSample(settings, sample, sums)       what a sample adds to the tally's sums
//   finish(settings, work)                  the value, and a table for the next function
//   sampleWeight(settings, table, sample)   the factor on the sample's pull: d value / d moving value

#include "Components/Metrics/HistogramMath.h"
#include "Components/Metrics/SceneMath.h"

WX_BEGIN_MATH

typedef struct {
  JointHistogram histogram;
  float fixedMean, movingMean;
  float factor;
  float padding;
} MetricSettings;

// Every table has room for this many floats, beyond the histogram's cells and its moving marginal.
enum { TableScalars = 4 };

// All workers of a group call finish() together, and several groups may, each with a table of its own.
// Natively there is one worker.
typedef struct {
  Tally total;
  WX_GLOBAL const long* counts;  // the histogram
  WX_TABLE float* table;
  int worker, workers;
} Finishing;

typedef struct {
  float valueShare;     // summed over the workers
  float largestWeight;  // a bound on sampleWeight()
} Finished;

WX_INLINE float perValidSample(const Tally* total) { return 1.0f / greater((float)total->valid, 1.0f); }

// For a metric that is `factor` times the mean of the first sum, a sum of squares.
WX_INLINE Finished finishMeanOfSquares(const Finishing* work, float factor) {
  const float scale = factor * perValidSample(&work->total);
  if (work->worker == 0) work->table[0] = 2.0f * scale;
  const Finished finished = {work->worker == 0 ? scale * lane(work->total.sums[0], 0) : 0.0f, 2.0f * scale};
  return finished;
}

WX_END_MATH
