#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

#include "Components/Optimizers/Stepper.h"
#include "Components/Samplers/Sampler.h"

namespace warpix {

struct CostTerm {
  std::unique_ptr<Term> term;
  std::shared_ptr<const Sampler> sampler;
  // For ShowExactMetricValue.
  std::optional<math::SampleSet> exactSamples{};
  int exactInterval = 1;
};

// A metric had too few valid samples, or no finite value. The stage explains it to the user.
class UnusableMetric : public std::runtime_error {
 public:
  explicit UnusableMetric(const IterationRow& row);

  const math::TermResult& result() const { return result_; }

 private:
  math::TermResult result_{};
};

// The weighted sum of a level's metrics, on one back end.
class CostFunction {
 public:
  CostFunction(Stepper stepper, std::vector<CostTerm> terms)
      : stepper_(std::move(stepper)), terms_(std::move(terms)) {}

  Stepper& stepper() { return stepper_; }
  const std::vector<CostTerm>& terms() const { return terms_; }

  struct Evaluation {
    IterationRow row;
    Parameters scaledGradient;
  };

  // At the stepper's parameters, which stay as they are. `samplesOf` picks each term's samples.
  // Throws UnusableMetric.
  Evaluation evaluate(const std::function<math::SampleSet(const Sampler&)>& samplesOf);

  // The values alone, of as many poses as lie one after another in `nodes`, and at most mostPoses(). It waits
  // for the device once, and leaves the stepper at any parameters. The row of a pose at which a metric is
  // unusable is stopped.
  std::vector<IterationRow> evaluatePoses(std::span<const math::float4> nodes, uint64_t setNumber);
  int mostPoses() const;

  // Adds the exact values that are due at the row's iteration, for the stepper's parameters.
  void measureExactly(IterationRow& row);

  struct Schedule {
    math::StepRule rule;
    bool drawsNewSamples;
    int samplingAttempts;  // after too few valid samples
    std::function<void(int iteration, int slot, int lastSlot)> afterStep{};
  };

  // Does the next iterations, at least one and at most `count`, and waits for the device only at the
  // end. Throws UnusableMetric.
  std::vector<IterationRow> iterate(const Schedule& schedule, int count);

  // Natively, iterate() tells it after each iteration how many there have been. A device's are only enqueued.
  void watch(std::function<void(int)> watcher) { watcher_ = std::move(watcher); }

 private:
  void enqueueIteration(const Schedule& schedule, int iteration, int slot, int lastSlot);
  bool enqueueExactValues(int iteration, int slot);  // false if none is due

  Stepper stepper_;
  std::vector<CostTerm> terms_;
  Buffer poses_;
  std::function<void(int)> watcher_;
  int iteration_ = 0, lastSlot_ = -1;
  int redraws_ = 0, redrawsInARow_ = 0;
};

}  // namespace warpix
