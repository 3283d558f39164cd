#pragma once

// Sums a sample's pairs up as one Sample, which the formulas of a sampled metric then take. The gradient is
// the sum over the pairs of sampleWeight() times the pair's own weight and derivative.

#include "Components/Metrics/MetricMath.h"
#include "Components/Metrics/Series/PairMath.h"

WX_BEGIN_MATH

enum { ComparesValues = 0, MeasuresDisplacement = 1, MeasuresVariance = 2, MeasuresCorrelations = 3 };

// The frames that a work-item takes at once, for the products of correlations. A tile's row is a float4.
enum { ProductTile = 4, MixedStrip = 8 };

WX_INLINE Sample summariseSample(int kind, int basisOrder, const Pairs* pairs, int column,
                                 PartialSum* partial) {
  const int end = pairs->slots * pairs->width;
  int valid = 0;
  float sum = 0.0f;
  for (int pair = column; pair < end; pair += pairs->width) {
    if (pairs->frames[pair] < 0) continue;
    ++valid;
    sum += pairs->values[pair];
  }
  Sample sample = {splat(0.0f), splat(0.0f), 0.0f, 0.0f, 0, 0};
  sample.isValid = kind == MeasuresCorrelations ? valid == pairs->slots : valid > 0;
  partial->drawn += pairs->frames[column] != PairIsNotDrawn;
  partial->valid += sample.isValid;
  if (kind == MeasuresCorrelations) pairs->extra[column] = (float)sample.isValid;

  const float share = 1.0f / greater((float)valid, 1.0f), mean = sum * share;
  for (int pair = column; pair < end; pair += pairs->width) {
    if (!sample.isValid || pairs->frames[pair] < 0) {
      pairs->frames[pair] = PairIsInvalid;
      pairs->values[pair] = pairs->weights[pair] = 0.0f;
      continue;
    }
    const float4 derivative = pairs->derivatives[pair];
    const float deviation = pairs->values[pair] - mean;
    const float weight = kind == MeasuresVariance ? deviation * share : 1.0f;
    pairs->weights[pair] = weight;
    const float4 force = magnitudes(derivative * weight);
    partial->largestForce =
        greater(partial->largestForce, forceBound(basisOrder, pairs->at[pair], force + lane(force, 3)));
    if (kind == MeasuresVariance) sample.moving += deviation * weight;
    if (kind == MeasuresDisplacement) sample.moving = sumOfLanes(derivative * derivative, 4);
  }
  if (kind == ComparesValues && sample.isValid) {
    sample.fixed = pairs->extra[column];
    sample.moving = mean;
  }
  return sample;
}

WX_END_MATH
