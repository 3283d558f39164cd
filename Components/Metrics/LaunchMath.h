#pragma once

// What the kernels of a sampled metric and their host agree on.

#include "Common/CompatMath.h"

WX_BEGIN_MATH

enum { MaxMeasureGroup = 128, MaxSpreadGroup = 256 };

// Every group that finishes the metric merges this many tallies at most.
enum { MaxTallies = 512 };

// What measureSamples() does with its sums. A set of several batches is measured once for the value
// and again, batch by batch, for the gradient.
enum { StartsTally = 0, AddsToTally = 1, KeepsTally = 2 };

// The work-items that share a sample when it is spread over a grid.
enum { ItemsPerSample = 16 };

WX_END_MATH
