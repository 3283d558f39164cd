#pragma once

#include "Components/Metrics/Dense/DenseLoops.h"
#include "Components/Metrics/Metric.h"

namespace warpix {

// A dense metric with its keys read.
struct DenseMetric {
  DenseFormulas formulas;
  std::function<void(Backend&, Planes&)> filter;  // symmetric, with repeated edges
  int filteredPlanes;
  int sparePlanes = 0;  // if any, the gradient's way has a JoinWork
  int distance = 0;
  int radius = 0;      // of a local correlation
  double epsilon = 0;  // as a share of an image's mean absolute deviation
  float emphasis = 0, inverseWeight = 1;
  bool scalesToWholeImage = false;
};

template <class Formulas>
math::float4 nativePassOf(const math::DenseSettings& settings, math::DensePlanes planes, int64_t end,
                          int dimension, int pass) {
  math::float4 total{};
  withDimension(dimension, [&](auto dim) {
    withConstant<math::StartKnown, math::SumDeviations>(pass, [&](auto constantPass) {
      withPacks([&](auto width) {
        const math::DenseSettings own = settings;
        const pack::Floats<width> zero{};
        pack::Points<width> sums = pack::zeros<width>();
        for (math::DensePlanes here = planes; here.at < end; here.at += width) {
          Formulas::runPass(&own, &here, dim, constantPass, zero, sums.rows);
          math::runCommonPass(&own, &here, constantPass, zero, sums.rows);
        }
        total = totalOf(sums);
      });
    });
  });
  return total;
}

std::unique_ptr<Term> makeDenseTerm(const DenseMetric& metric, const TermInputs& inputs);
// Leaves out those of the toolkit's filters.
opencl::Programs programsOf(const DenseMetric& metric, const TermOutline& term);

}  // namespace warpix
