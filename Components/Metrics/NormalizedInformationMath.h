#pragma once

// Minus (H(f) + H(m)) / H(f, m), with the entropies of the joint histogram p(f, m) and of its marginals
// (Studholme et al. 1999). Its derivative with respect to p is (ln p(f) + ln p(m) - NMI ln p) / H(f, m).

#include "Components/Metrics/MetricMath.h"

WX_BEGIN_MATH

WX_INLINE float logOrZero(float p) { return p > 0.0f ? log(p) : 0.0f; }

WX_BEGIN_FORMULAS(NormalizedInformation)

WX_INLINE void addSample(WX_UNUSED const MetricSettings* settings, const Sample* sample, float4* sums) {
  sums[0] += watchForNan(sample);
}

WX_INLINE Finished finish(const MetricSettings* settings, const Finishing* work) {
  const JointHistogram* histogram = &settings->histogram;
  const int rows = histogram->fixed.bins, columns = histogram->moving.bins, rowLength = histogram->rowLength;
  const float perSample = perValidSample(&work->total);
  WX_TABLE float* table = work->table;
  // These two have an entry for each column and then for each row; the last has one for each row.
  WX_TABLE float* logMarginals = table + histogram->cells;
  WX_TABLE float* marginalEntropies = logMarginals + columns + rows;
  WX_TABLE float* jointEntropies = marginalEntropies + columns + rows;

  fillProbabilities(histogram, work);
  for (int line = work->worker; line < columns + rows; line += work->workers) {
    const bool isRow = line >= columns;
    const int first = isRow ? (line - columns) * rowLength : line, step = isRow ? 1 : rowLength;
    float marginal = 0.0f, entropy = 0.0f;
    for (int i = 0; i < (isRow ? columns : rows); ++i) {
      const float p = table[first + i * step];
      marginal += p;
      if (isRow) entropy -= p * logOrZero(p);
    }
    logMarginals[line] = logOrZero(marginal);
    marginalEntropies[line] = -marginal * logOrZero(marginal);
    if (isRow) jointEntropies[line - columns] = entropy;
  }
  WX_BARRIER();
  float separate = 0.0f, joint = 0.0f;
  for (int line = 0; line < columns + rows; ++line) separate += marginalEntropies[line];
  for (int row = 0; row < rows; ++row) joint += jointEntropies[row];
  // Two blank images fill a single cell, and share nothing.
  const bool varies = joint > 1e-5f;
  const float information = varies ? separate / joint : 1.0f, scale = varies ? perSample / joint : 0.0f;
  for (int cell = work->worker; cell < histogram->cells; cell += work->workers) {
    const float p = table[cell];
    if (p <= 0.0f) continue;
    table[cell] = scale * (logMarginals[cell % rowLength] + logMarginals[columns + cell / rowLength] -
                           information * log(p));
  }
  const Finished finished = {work->worker == 0 ? lane(work->total.sums[0], 0) - information : 0.0f,
                             256.0f * scale * histogram->moving.binsPerValue};
  return finished;
}

WX_INLINE float sampleWeight(const MetricSettings* settings, WX_TABLE const float* table,
                             const Sample* sample) {
  return tableDerivative(&settings->histogram, table, sample->fixed, sample->moving);
}

WX_END_FORMULAS
WX_END_MATH
