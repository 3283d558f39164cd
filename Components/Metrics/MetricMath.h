#pragma once

// The formulas of a sampled metric, which its header supplies under these names:
//
//   addSample(settings, sample, sums)       what a sample adds to the partial sums
//   finish(settings, work)                  the value, and a table for the next function
//   sampleWeight(settings, table, sample)   the factor on the sample's force: d value / d moving value

#include "Components/Metrics/HistogramMath.h"
#include "Components/Metrics/TermMath.h"

WX_BEGIN_MATH

typedef struct {
  JointHistogram histogram;
  float fixedMean, movingMean;
  float factor;
  float label;
  int needsLabel;   // a value is in the foreground only if it is the label
  int isUnsquared;  // the moving values are distances, and not sums of squares
  int padding[2];
} MetricSettings;

// Every table has room for this many floats, beyond the histogram's cells and three for each of its rows and
// columns.
enum { TableScalars = 4 };

// All workers of a group call finish() together, and several groups may, each with a table of its own.
// Natively there is one worker.
typedef struct {
  PartialSum total;
  WX_GLOBAL const long* counts;  // the histogram
  WX_TABLE float* table;
  int worker, workers;
} Finishing;

typedef struct {
  float valueShare;     // summed over the workers
  float largestWeight;  // a bound on sampleWeight()
} Finished;

WX_INLINE float perValidSample(const PartialSum* total) { return 1.0f / greater((float)total->valid, 1.0f); }

// A work-item fetches this many cells together, so that it waits for the memory once.
enum { CellsAtOnce = 5 };

// Starts the table with the histogram's cells as probabilities. All workers call this together.
WX_INLINE void fillProbabilities(const JointHistogram* histogram, const Finishing* work) {
  const float perCount = perValidSample(&work->total) / (float)HistogramUnit;
  for (int first = work->worker; first < histogram->cells; first += CellsAtOnce * work->workers) {
    long counts[CellsAtOnce];
    WX_UNROLL
    for (int i = 0; i < CellsAtOnce; ++i) {
      const int cell = first + i * work->workers;
      counts[i] = work->counts[cell < histogram->cells ? cell : first];
    }
    WX_UNROLL
    for (int i = 0; i < CellsAtOnce; ++i) {
      const int cell = first + i * work->workers;
      if (cell < histogram->cells) work->table[cell] = (float)counts[i] * perCount;
    }
  }
  WX_BARRIER();
}

// A histogram takes a NaN for a low value. A sum of these is zero unless there was one, and then spoils the
// metric's value.
WX_INLINE float4 watchForNan(const Sample* sample) {
  return makeFloat4(0.0f * (sample->fixed + sample->moving), 0.0f, 0.0f, 0.0f);
}

// For a metric that is `factor` times the mean of the first sum, whose terms are of this `power`.
WX_INLINE Finished finishMean(const Finishing* work, float factor, float power) {
  const float scale = factor * perValidSample(&work->total);
  if (work->worker == 0) work->table[0] = power * scale;
  const Finished finished = {work->worker == 0 ? scale * lane(work->total.sums[0], 0) : 0.0f, power * scale};
  return finished;
}

WX_END_MATH
