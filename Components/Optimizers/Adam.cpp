#include <cmath>
#include <numeric>

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Components/Optimizers/Adam.cl.h"
#include "Components/Optimizers/Optimizer.h"
#include "Components/Optimizers/StepLength.h"

namespace warpix {
namespace {

using math::float4;

opencl::ProgramSource adamProgram() { return programWith({"Components/Optimizers/Adam.cl"}); }

struct AdamKeys {
  Optimizer common;
  double firstLength, lastShare, firstDecay, secondDecay, epsilon;

  math::AdamStep stepAt(int iteration) const {
    const double done = static_cast<double>(iteration) / std::max(common.iterations - 1, 1);
    const auto boostOf = [&](double decay) {
      return static_cast<float>(1 / (1 - std::pow(decay, iteration + 1)));
    };
    return {static_cast<float>(firstLength * std::lerp(1.0, lastShare, done)),
            static_cast<float>(firstDecay),
            static_cast<float>(secondDecay),
            boostOf(firstDecay),
            boostOf(secondDecay),
            static_cast<float>(epsilon)};
  }
};

class AdamDescent final : public Descent {
 public:
  AdamDescent(CostFunction& cost, AdamKeys keys)
      : keys_(std::move(keys)),
        stepper_(cost.stepper()),
        shared_(stepper_.buffers()),
        nodeCount_(stepper_.buffersOf(0).nodeCount),
        firstMoments_(stepper_.backend().zeros(nodeCount_ * sizeof(float4))),
        secondMoments_(stepper_.backend().zeros(nodeCount_ * sizeof(float))),
        iterations_(cost, {math::StepRule{}, keys_.common.drawsNewSamples, keys_.common.samplingAttempts,
                           [this](int iteration, int slot, int /*lastSlot*/) {
                             step(keys_.stepAt(iteration), slot);
                           }}),
        kernel_(stepper_.backend(), adamProgram()) {}

  Progress advance(int count) override {
    Progress progress = iterations_.advance(count);
    for (IterationRow& row : progress.rows) row.state.gain = keys_.stepAt(row.state.iteration).length;
    return progress;
  }

 private:
  void step(const math::AdamStep& step, int slot) {
    const Stepper::Parts squares = stepper_.squaredNormIn(slot);
    if (kernel_) {
      kernel_.set("slot"_arg = slot, "firstSquare"_arg = squares.first, "squareCount"_arg = squares.count,
                  "step"_arg = step, "nodeCount"_arg = nodeCount_, "states"_arg = shared_.states,
                  "sums"_arg = shared_.sums, "scaledGradient"_arg = shared_.scaledGradient,
                  "scales"_arg = shared_.scales, "firstMoments"_arg = firstMoments_,
                  "secondMoments"_arg = secondMoments_, "moved"_arg = shared_.moved);
      return kernel_.launchItems(std::min<int64_t>(nodeCount_, 1 << 18));
    }
    if (shared_.states.host<math::StepState>()[slot].isStopped != 0) return;
    const float* parts = shared_.sums.host<float>() + squares.first;
    const float meanSquare =
        std::accumulate(parts, parts + squares.count, 0.0F) / static_cast<float>(nodeCount_);
    parallelFor(nodeCount_, 2048, [&](int64_t begin, int64_t end) {
      withFastInstructions([&] {
        const math::AdamStep own = step;
        const math::AdamData data{shared_.scaledGradient.host<float4>(), shared_.scales.host<float4>(),
                                  firstMoments_.host<float4>(), secondMoments_.host<float>(),
                                  shared_.moved.host<float4>()};
        math::takeAdamStep(&own, &data, {begin, end, 1}, meanSquare);
      });
    });
  }

  AdamKeys keys_;
  Stepper& stepper_;
  Stepper::Buffers shared_;
  int64_t nodeCount_;
  Buffer firstMoments_, secondMoments_;
  GainDescent iterations_;
  kernels::StepByAdam kernel_;
};

}  // namespace

Optimizer adam(const ComponentKeys& keys) {
  const double meanSpacing =
      std::accumulate(keys.fixed.spacing.begin(), keys.fixed.spacing.begin() + keys.dimension(), 0.0) /
      keys.dimension();
  const double halfVoxel = std::ldexp(meanSpacing / 2, keys.levelCount - 1 - keys.level);
  const AdamKeys own{Optimizer(keys),
                     readStepLength(keys, "MaximumStepLength", halfVoxel),
                     keys.within("FinalStepLengthRatio", 0.0, 1.0),
                     keys.within("AdamBeta1", 0.0, 0.9999),
                     keys.within("AdamBeta2", 0.0, 0.9999),
                     keys.within("AdamEpsilon", 0.0)};
  Optimizer optimizer = own.common;
  optimizer.programs = {adamProgram()};
  optimizer.start = [own](const LevelProblem& problem) {
    return std::make_unique<AdamDescent>(problem.cost, own);
  };
  return optimizer;
}

}  // namespace warpix
