#pragma once

#include "Components/Metrics/LaunchMath.h"
#include "Components/Metrics/SampledTerm.h"
#include "Components/Metrics/Series/Correlations.h"
#include "Components/Metrics/Series/SeriesLevel.h"
#include "Components/Metrics/Series/SummaryMath.h"

namespace warpix {

struct SeriesMetric {
  SampledMetric formulas;
  int kind = math::ComparesValues;
  math::FrameChoice choice{};
  bool keepsAverageAtZero = false;   // of the parameters, over the layers
  CorrelationCost ofCorrelations{};  // if it measures those
};

std::unique_ptr<Term> makeSeriesTerm(Backend& backend, const SeriesMetric& metric, const LevelSetup& setup,
                                     const TermBuffers& buffers);

// The steps of one evaluation, on one back end. On a device only moments() and setMixing() wait.
class SeriesPasses {
 public:
  virtual ~SeriesPasses() = default;

  virtual void measure(const math::SampleSet& set, const math::PairBatch& batch, math::Summing summing) = 0;
  // Of the batch's valid samples: a row per frame of centred products, of which those from the diagonal on
  // count; a row of means; and their number.
  virtual std::vector<float> moments(const math::PairBatch& batch) = 0;
  virtual void setMixing(const std::vector<float>& mixing) = 0;
  // The host's part of the value is added, and mixed weights are at most `largestMixed`.
  virtual void finish(int resultIndex, float hostValue, float largestMixed) = 0;
  virtual void scatter(const math::PairBatch& batch, int resultIndex) = 0;
  // From the gradient of the nodes to that of the parameters, and then to a zero average.
  virtual void conclude() = 0;
};

std::unique_ptr<SeriesPasses> makeNativePasses(const SeriesMetric& metric, const LevelSetup& setup,
                                               const TermBuffers& buffers);
std::unique_ptr<SeriesPasses> makeDevicePasses(Backend& backend, const SeriesMetric& metric,
                                               const LevelSetup& setup, const TermBuffers& buffers);

inline size_t bytesOf(const math::PairBatch& batch) {
  return (size_t{math::FloatsPerPair} * math::slotsOf(batch.choice) + 1) * batch.width * sizeof(float);
}

}  // namespace warpix
