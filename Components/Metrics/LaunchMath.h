#pragma once

// What the kernels of a sampled metric and their host agree on.

#include "Components/Metrics/MetricMath.h"

WX_BEGIN_MATH

typedef struct {
  TermSetup setup;
  MetricSettings settings;
} TermConstants;

enum { MaxMeasureGroup = 128, MaxScatterGroup = 256 };

// Every group that finishes the metric merges this many partial sums at most.
enum { MaxPartialSums = 512 };

// What a measurement does with its sums. A set of several batches is measured once for the value
// and again, batch by batch, for the gradient.
enum Summing { StartsSum, AddsToSum, KeepsSum };

// The work-items that share a sample when it is scattered over a grid.
enum { ItemsPerSample = 16 };

WX_END_MATH
