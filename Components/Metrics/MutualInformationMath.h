#pragma once

// Minus the mutual information of the joint histogram p(f, m). With L = ln(p / p(m)), it equals
// sum p(f) ln p(f) - sum p L, and its derivative with respect to p is -L (Thevenaz and Unser 2000).

#include "Components/Metrics/MetricMath.h"

WX_BEGIN_MATH
WX_BEGIN_FORMULAS(MutualInformation)

WX_INLINE void addSample(WX_UNUSED const MetricSettings* settings, const Sample* sample, float4* sums) {
  sums[0] += watchForNan(sample);
}

WX_INLINE Finished finish(const MetricSettings* settings, const Finishing* work) {
  const JointHistogram* histogram = &settings->histogram;
  const int rows = histogram->fixed.bins, columns = histogram->moving.bins, rowLength = histogram->rowLength;
  const float perSample = perValidSample(&work->total);
  WX_TABLE float* table = work->table;
  WX_TABLE float* movingMarginal = table + histogram->cells;
  Finished finished = {lane(work->total.sums[0], 0), 128.0f * perSample * histogram->moving.binsPerValue};

  fillProbabilities(histogram, work);
  for (int line = work->worker; line < columns + rows; line += work->workers) {
    const bool isRow = line >= columns;
    const int first = isRow ? (line - columns) * rowLength : line, step = isRow ? 1 : rowLength;
    const int length = isRow ? columns : rows;
    float4 sums = splat(0.0f);
    int i = 0;
    for (; i + 4 <= length; i += 4) {
      WX_TABLE const float* four = table + first + i * step;
      sums += makeFloat4(four[0], four[step], four[2 * step], four[3 * step]);
    }
    float sum = sumOfLanes(sums, 4);
    for (; i < length; ++i) sum += table[first + i * step];
    if (!isRow) movingMarginal[line] = sum;
    if (isRow && sum > 0.0f) finished.valueShare += sum * log(sum);
  }
  WX_BARRIER();
  for (int cell = work->worker; cell < histogram->cells; cell += work->workers) {
    const float p = table[cell];
    if (p <= 0.0f) continue;
    const float logRatio = log(p / movingMarginal[cell % rowLength]);
    finished.valueShare -= p * logRatio;
    table[cell] = -perSample * logRatio;
  }
  return finished;
}

WX_INLINE float sampleWeight(const MetricSettings* settings, WX_TABLE const float* table,
                             const Sample* sample) {
  return tableDerivative(&settings->histogram, table, sample->fixed, sample->moving);
}

WX_END_FORMULAS
WX_END_MATH
