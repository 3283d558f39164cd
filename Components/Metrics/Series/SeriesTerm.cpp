#include "Components/Metrics/Series/SeriesTerm.h"

#include <algorithm>

#include "Common/Base/Parallel.h"
#include "Components/Samplers/Sampler.h"

namespace warpix {
namespace {

// Samples in several batches are measured twice, so the usual numbers make one however long the series is.
int64_t samplesPerBatch(const Backend& backend, int slots) {
  const auto fitting =
      static_cast<int64_t>(backend.availableMemory() / 4 / (math::FloatsPerPair * sizeof(float)));
  return std::clamp<int64_t>(fitting / slots, 64, std::max((1 << 20) / slots, 4096));
}

class SeriesTerm final : public Term {
 public:
  SeriesTerm(Backend& backend, const SeriesMetric& metric, const LevelSetup& setup,
             const TermBuffers& buffers)
      : passes_(backend.queue() != nullptr ? makeDevicePasses(backend, metric, setup, buffers)
                                           : makeNativePasses(metric, setup, buffers)),
        choice_(metric.choice),
        randomStream_(setup.series->randomStream),
        batchSamples_(samplesPerBatch(backend, math::slotsOf(choice_))),
        timeLane_(setup.dimension),
        ofCorrelations_(metric.ofCorrelations),
        ignoresOwnTime_(choice_.drawn == setup.series->geometry.frames && !setup.fixedMask) {}

  void evaluate(const math::SampleSet& samples, int resultIndex, Wanted wanted) override {
    math::SampleSet set = samples;
    // Each time of such a grid gives the same pairs again, which changes neither value nor gradient.
    if (ignoresOwnTime_ && set.kind == math::DrawsGrid) set.count /= set.gridSize[timeLane_];
    choice_.key = static_cast<uint32_t>(subStream(randomStream_, evaluations_++));

    FrameCovariance covariance(ofCorrelations_ ? choice_.drawn : 0);
    for (int64_t first = 0; first < set.count; first += batchSamples_) {
      passes_->measure(set, batchAt(set, first), first == 0 ? math::StartsSum : math::AddsToSum);
      if (ofCorrelations_) covariance.add(passes_->moments(batchAt(set, first)));
    }
    const CostOfFrames cost =
        ofCorrelations_ ? std::move(covariance).costBy(ofCorrelations_) : CostOfFrames{};
    if (ofCorrelations_ && wanted != Wanted::Value) passes_->setMixing(cost.mixing);
    passes_->finish(resultIndex, cost.value, cost.largestMixed);
    if (wanted == Wanted::Value) return;

    for (int64_t first = 0; first < set.count; first += batchSamples_) {
      if (set.count > batchSamples_) passes_->measure(set, batchAt(set, first), math::KeepsSum);
      passes_->scatter(batchAt(set, first), resultIndex);
    }
    passes_->conclude();
  }

 private:
  math::PairBatch batchAt(const math::SampleSet& set, int64_t first) const {
    const int64_t count = std::min(batchSamples_, set.count - first);
    // An odd number of cache lines keeps a sample's pairs from evicting each other.
    const int64_t width = (ceilDiv(count, 16) | 1) * 16;
    return {first, static_cast<int>(count), static_cast<int>(width), choice_};
  }

  std::unique_ptr<SeriesPasses> passes_;
  math::FrameChoice choice_;
  uint64_t randomStream_, evaluations_ = 0;
  int64_t batchSamples_;
  int timeLane_;
  CorrelationCost ofCorrelations_;
  bool ignoresOwnTime_;
};

}  // namespace

std::unique_ptr<Term> makeSeriesTerm(Backend& backend, const SeriesMetric& metric, const LevelSetup& setup,
                                     const TermBuffers& buffers) {
  return std::make_unique<SeriesTerm>(backend, metric, setup, buffers);
}

std::unique_ptr<Term> makeTermOnSeries(Backend& backend, const SampledMetric& metric, const LevelSetup& setup,
                                       const TermBuffers& buffers) {
  return makeSeriesTerm(backend, {metric}, setup, buffers);
}

}  // namespace warpix
