// The groupwise metrics, and the penalty that inverts their results.

#include <algorithm>
#include <numeric>

#include "Common/Base/Parallel.h"
#include "Components/Filters/Conversion.h"
#include "Components/Metrics/MeanValueMath.h"
#include "Components/Metrics/Metric.h"
#include "Components/Metrics/Series/SeriesTerm.h"

namespace warpix {
namespace {

SeriesMetric meanOfSummaries(int kind, double factor) {
  SeriesMetric metric{{"Components/Metrics/MeanValueMath.h", nativeFormulasOf<math::MeanValue>()}, kind};
  metric.formulas.settings.factor = static_cast<float>(factor);
  return metric;
}

bool readZeroAverage(const ComponentKeys& keys) {
  return keys.getOr("UseZeroAverageDisplacementConstraint", keys.get<bool>("SubtractMean"));
}

// The sum over some voxels of their variance in time.
double varianceSum(const float* first, int64_t count, int64_t frameVoxels, int64_t frames) {
  std::vector<float> sums(count), squares(count);
  for (int64_t frame = 1; frame < frames; ++frame) {
    for (int64_t i = 0; i < count; ++i) {
      const float change = first[frame * frameVoxels + i] - first[i];
      sums[i] += change;
      squares[i] += change * change;
    }
  }
  const double share = 1 / static_cast<double>(frames);
  double total = 0;
  for (int64_t i = 0; i < count; ++i) total += (squares[i] - share * sums[i] * sums[i]) * share;
  return total;
}

double meanVarianceInTime(Backend& backend, const Volume& series) {
  constexpr int64_t run = 4096;
  const Image copy = backend.queue() != nullptr ? downloadImage(backend, series) : Image();
  const float* pixels =
      backend.queue() != nullptr ? copy.values<float>().data() : series.pixels.host<float>();
  const int64_t frames = series.geometry.size[series.geometry.dimension - 1];
  const int64_t voxels = series.geometry.voxelCount() / frames;
  std::vector<double> sums(ceilDiv(voxels, run));
  parallelFor(std::ssize(sums), 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      sums[i] = varianceSum(pixels + i * run, std::min(run, voxels - i * run), voxels, frames);
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0) / static_cast<double>(voxels);
}

math::FrameChoice readFrameChoice(const ComponentKeys& keys) {
  const math::FrameChoice choice{keys.within("NumSamplesLastDimension", 1),
                                 keys.within("NumAdditionalSamplesFixed", 0, 10000),
                                 keys.first<int>("ReducedDimensionIndex"), 0};
  if (!keys.get<bool>("SampleLastDimensionRandomly")) return {INT32_MAX, 0, 0, 0};
  const int64_t frames = keys.fixed.size[keys.dimension() - 1];
  if (choice.repeats > 0 && (choice.repeated < 0 || choice.repeated >= frames))
    keys.reject("ReducedDimensionIndex",
                fmt::format("must be a frame of the series, from 0 to {}.", frames - 1));
  return choice;
}

// A pyramid may have thinned the frames out.
math::FrameChoice within(math::FrameChoice choice, int frames) {
  choice.drawn = std::min(choice.drawn, frames - (choice.repeats > 0 ? 1 : 0));
  choice.repeated = std::min(choice.repeated, frames - 1);
  return choice;
}

Metric metricOfCorrelations(const ComponentKeys& keys, const CorrelationCost& cost) {
  const auto makeTerm = [cost, zeroAverage = readZeroAverage(keys)](const TermInputs& inputs) {
    SeriesMetric metric = meanOfSummaries(math::MeasuresCorrelations, 1);
    metric.choice.drawn = inputs.setup.series->geometry.frames;
    metric.keepsAverageAtZero = zeroAverage;
    metric.ofCorrelations = cost;
    return makeSeriesTerm(inputs.backend, metric, inputs.setup, inputs.buffers);
  };
  return {.makeTerm = makeTerm, .onSeries = OnSeries::Only};
}

}  // namespace

Metric varianceOverLastDimensionMetric(const ComponentKeys& keys) {
  const auto makeTerm = [choice = readFrameChoice(keys),
                         zeroAverage = readZeroAverage(keys)](const TermInputs& inputs) {
    const SeriesLevel& series = *inputs.setup.series;
    const double initial = meanVarianceInTime(inputs.backend, series.moving);
    SeriesMetric metric = meanOfSummaries(math::MeasuresVariance, initial > 0 ? 1 / initial : 1);
    metric.choice = within(choice, series.geometry.frames);
    metric.keepsAverageAtZero = zeroAverage;
    return makeSeriesTerm(inputs.backend, metric, inputs.setup, inputs.buffers);
  };
  return {.makeTerm = makeTerm, .onSeries = OnSeries::Only};
}

Metric pcaMetric(const ComponentKeys& keys) {
  const int largest = keys.within("NumEigenValues", 1);
  // Images that are no series get a better message later.
  if (const int64_t frames = keys.fixed.size[keys.dimension() - 1];
      largest >= frames && keys.dimension() > 2) {
    keys.reject(
        "NumEigenValues",
        fmt::format("leaves no eigenvalue to minimise: it is {}, and the series has {} frames. Set it "
                    "lower, such as to 1.",
                    largest, frames));
  }
  return metricOfCorrelations(keys, eigenvaluesBeyond(largest));
}

Metric pcaMetric2(const ComponentKeys& keys) { return metricOfCorrelations(keys, rankedEigenvalues()); }

Metric pairwiseCorrelationMetric(const ComponentKeys& keys) {
  return metricOfCorrelations(keys, pairwiseCorrelations());
}

std::unique_ptr<Term> makeDisplacementTermOnSeries(const TermInputs& inputs) {
  return makeSeriesTerm(inputs.backend, meanOfSummaries(math::MeasuresDisplacement, 1), inputs.setup,
                        inputs.buffers);
}

}  // namespace warpix
