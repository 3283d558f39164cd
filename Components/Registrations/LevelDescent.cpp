#include "Components/Registrations/LevelDescent.h"

#include "Common/Base/Parallel.h"

namespace warpix {

math::StepRule ruleOf(const Optimizer& optimizer, Level& level) {
  return optimizer.chooseRule && optimizer.iterations > 0 ? optimizer.chooseRule(level.problem())
                                                          : math::StepRule{};
}

std::unique_ptr<Descent> startDescent(const Optimizer& optimizer, const math::StepRule& rule, Level& level) {
  if (optimizer.start) return optimizer.start(level.problem());
  return std::make_unique<GainDescent>(
      level.cost(), CostFunction::Schedule{rule, optimizer.drawsNewSamples, optimizer.samplingAttempts});
}

int64_t batchOf(const CostFunction& cost) {
  // Enough to make the wait negligible, and few enough for progress to show.
  constexpr int64_t samplesPerBatch = 20'000'000;
  return 1 + samplesPerBatch / cost.terms().front().sampler->set(0).count;
}

Parameters descend(Level& level, const Optimizer& optimizer, const std::function<void(int)>& afterBatch) {
  withThreadsAwake([&] {
    const std::unique_ptr<Descent> descent = startDescent(optimizer, ruleOf(optimizer, level), level);
    for (int left = optimizer.iterations; left > 0;) {
      const Descent::Progress progress =
          descent->advance(static_cast<int>(std::min<int64_t>(batchOf(level.cost()), left)));
      left = progress.stop.empty() ? left - progress.iterations : 0;
      afterBatch(optimizer.iterations - left);
    }
  });
  level.cost().stepper().removeFolds();
  return level.cost().stepper().parameters();
}

}  // namespace warpix
