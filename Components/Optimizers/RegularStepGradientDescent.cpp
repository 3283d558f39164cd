#include <cmath>
#include <map>
#include <numeric>

#include "Components/Optimizers/Optimizer.h"
#include "Components/Optimizers/ScaledDirection.h"
#include "Components/Optimizers/StepLength.h"

namespace warpix {
namespace {

using math::float4;

// A device decides to stop by itself, and idles through the rest of a batch.
constexpr int iterationsPerWait = 16;

class RegularDescent final : public Descent {
 public:
  RegularDescent(CostFunction& cost, const math::RegularRule& rule, int samplingAttempts)
      : cost_(cost),
        backend_(cost.stepper().backend()),
        shared_(cost.stepper().buffers()),
        rule_(rule),
        samplingAttempts_(samplingAttempts),
        nodeCount_(cost.stepper().buffersOf(0).nodeCount),
        scaled_(cost.stepper(), 1),
        states_(backend_.zeros(Stepper::slotCount * sizeof(math::RegularState))) {
    if (backend_.queue() == nullptr) return;
    take_ = {backend_, ScaledDirection::program()};
    take_.set("nodeCount"_arg = nodeCount_, "rule"_arg = rule_, "stepStates"_arg = shared_.states,
              "direction"_arg = scaled_.direction(), "sums"_arg = scaled_.sums(), "states"_arg = states_,
              "parameters"_arg = shared_.moved);
  }

  Progress advance(int count) override {
    const bool isOnDevice = backend_.queue() != nullptr;
    std::map<int, int> slots;  // by iteration
    const auto step = [&](int iteration, int slot, int lastSlot) {
      slots[iteration] = slot;
      scaled_.turn(slot, 0);
      isOnDevice ? enqueueStep(slot, lastSlot) : stepNatively(slot, lastSlot);
    };
    const std::vector<IterationRow> rows = cost_.iterate({math::StepRule{}, false, samplingAttempts_, step},
                                                         isOnDevice ? std::min(count, iterationsPerWait) : 1);
    const auto states = backend_.download<math::RegularState>(states_, Stepper::slotCount);
    Progress progress;
    for (IterationRow row : rows) {
      const math::RegularState& state = states[slots.at(row.state.iteration)];
      progress.value = row.value();
      if (state.verdict != math::KeepsStepping) {
        progress.stop = state.verdict == math::StepIsTooShort
                            ? "Minimum step size has been reached."
                            : "Minimum gradient magnitude has been reached.";
        break;
      }
      row.state.gain = state.length;
      row.gradientNorm = state.gradientNorm;
      progress.rows.push_back(std::move(row));
      ++progress.iterations;
    }
    return progress;
  }

 private:
  void enqueueStep(int slot, int lastSlot) {
    take_.set("slot"_arg = slot, "lastSlot"_arg = lastSlot).launchGroups(scaled_.parts(), take_.groupSize());
  }

  void stepNatively(int slot, int lastSlot) {
    if (shared_.states.host<math::StepState>()[slot].isStopped != 0) return;
    const auto* sums = scaled_.sums().host<float4>();
    auto* states = states_.host<math::RegularState>();
    states[slot] = math::nextRegularState(&rule_, lastSlot >= 0 ? states + lastSlot : nullptr,
                                          std::accumulate(sums, sums + scaled_.parts(), float4{}));
    scaled_.forEachShare([&](int64_t /*part*/, math::NodeShare share) {
      math::moveAgainst(share, scaled_.direction().host<float4>(), states[slot].gain,
                        shared_.moved.host<float4>());
    });
  }

  CostFunction& cost_;
  Backend& backend_;
  Stepper::Buffers shared_;
  math::RegularRule rule_;
  int samplingAttempts_;
  int64_t nodeCount_;
  ScaledDirection scaled_;
  Buffer states_;
  kernels::TakeRegularStep take_;
};

math::RegularRule readRegularRule(const ComponentKeys& keys) {
  const math::RegularRule rule{
      static_cast<float>(readStepLength(keys, "MaximumStepLength", std::ldexp(16.0, -keys.level))),
      static_cast<float>(keys.withinOr("MinimumStepLength", std::ldexp(0.5, -keys.level), 0.0)),
      static_cast<float>(keys.within("RelaxationFactor", 0.0)),
      static_cast<float>(keys.within("MinimumGradientMagnitude", 0.0))};
  if (rule.relaxation >= 1) keys.reject("RelaxationFactor", "must be below 1, or the steps never shrink.");
  return rule;
}

// The least length halves with each level by default, so a file may idle at first and still be of use.
bool stepsAtSomeLevel(ComponentKeys keys) {
  for (keys.level = 0; keys.level < keys.levelCount; ++keys.level) {
    const math::RegularRule rule = readRegularRule(keys);
    if (rule.firstLength >= rule.leastLength) return true;
  }
  return false;
}

}  // namespace

Optimizer regularStepGradientDescent(const ComponentKeys& keys) {
  const math::RegularRule rule = readRegularRule(keys);
  if (!stepsAtSomeLevel(keys)) {
    refuseStandstill(keys, "MaximumStepLength",
                     fmt::format("must be at least MinimumStepLength, {}", rule.leastLength),
                     "Raise the one or lower the other");
  }
  Optimizer optimizer(keys);
  optimizer.stopsByItself = true;
  optimizer.programs = {ScaledDirection::program()};
  optimizer.start = [rule, attempts = optimizer.samplingAttempts](const LevelProblem& problem) {
    return std::make_unique<RegularDescent>(problem.cost, rule, attempts);
  };
  return optimizer;
}

}  // namespace warpix
