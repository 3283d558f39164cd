#pragma once

#include <optional>
#include <string>
#include <vector>

#include "Components/Metrics/Term.h"
#include "Components/Models/Flow.h"
#include "Components/Optimizers/Step.cl.h"
#include "Components/Optimizers/StepMath.h"

namespace warpix {

struct TermWeights {
  std::vector<float> values;  // 0 for a term that is only logged
  bool areRelative = false;
};

// What an iteration saw, before its step.
struct IterationRow {
  struct Term {
    math::TermResult result;
    double gradientNorm, weight;
    math::TermResult exact;  // after the step, where it was asked for
  };

  math::StepState state;
  double gradientNorm;  // of the weighted sum, scaled
  std::vector<Term> terms;
  std::vector<std::string> cells{};  // for an optimizer's own columns

  double value() const;
};

// Holds a level's parameters on a back end, and steps them. Each iteration logs to a slot of a ring.
class Stepper {
 public:
  static constexpr int slotCount = 257;

  // If only joint kernels will see its buffers, it cuts them from a slab, and the terms follow suit.
  Stepper(Backend& backend, const Basis& basis, TermWeights weights, int64_t samplesPerIteration,
          bool isAllJoint = false);

  static opencl::ProgramSource program();

  // For an optimizer that takes its own steps, after one without gain has totalled the gradient.
  struct Buffers {
    Buffer moved;  // what steps are subtracted from
    Buffer scaledGradient, scales, states;
    Buffer sums;  // see squaredNormIn()
  };

  // Where among the sums a slot has the parts of the scaled gradient's squared norm.
  struct Parts {
    int first, count;
  };

  Backend& backend() const { return backend_; }
  int64_t nodeCount() const { return shape_.nodeCount; }
  Buffers buffers() const { return {moved_, direction_, scales_, states_, sums_}; }
  Parts squaredNormIn(int slot) const;
  TermBuffers buffersOf(int term) const;
  int resultIndex(int slot, int term) const { return slot * 2 * shape_.terms + term; }
  int exactResultIndex(int slot, int term) const { return resultIndex(slot, term) + shape_.terms; }

  // Follows the terms' evaluation for this slot, and does not wait. `lastSlot` is -1 for a first step.
  void step(const math::StepRule& rule, int slot, int lastSlot);
  // Ends an iteration, after any step of the optimizer's own.
  void applyStep();
  // From a buffer that holds one pose after another. Does not wait.
  void takeParameters(const Buffer& poses, int pose);

  // These wait for the device.
  void removeFolds();  // if the transform promises to have none
  std::vector<IterationRow> readRows(int firstSlot, int count);
  std::vector<IterationRow> readValues(int count);  // of the first slots, which have had no step
  Parameters parameters() { return backend_.download<math::float4>(parameters_, shape_.nodeCount); }
  Parameters lastScaledGradient() { return backend_.download<math::float4>(direction_, shape_.nodeCount); }
  void setScales(const Parameters& stepScales);  // in place of the basis's; not for a stepper in a slab
  void setParameters(const Parameters& values) {
    backend_.write(parameters_, std::as_bytes(std::span(values)));
  }

 private:
  size_t sumsPerSlot() const { return static_cast<size_t>(math::FirstTermSum + shape_.terms) * shape_.parts; }
  void stepNatively(const math::StepRule& rule, int slot, int lastSlot);

  Backend& backend_;
  std::vector<float> hostWeights_;
  int64_t samplesPerIteration_;
  math::StepShape shape_{};
  kernels::StepParameters kernel_;
  size_t groupSize_ = 1;
  Buffer weights_, scales_, results_, gradientSums_, gradients_, direction_, parameters_, states_, sums_;
  Buffer moved_;  // the parameters, or the flow's step
  std::optional<Flow> flow_;
};

}  // namespace warpix
