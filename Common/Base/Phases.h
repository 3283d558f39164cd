#pragma once

#include <array>
#include <string>

#include "Common/Base/Stopwatch.h"

namespace warpix {

enum class Phase { StartUp, Reading, Pyramids, StepEstimation, Iterations, Resampling, Writing, Other };

// While it lives, it records how long the thread that made it spends in each phase. What other threads do
// meanwhile, such as opening the device or writing a file, counts only for as long as this one waits for it.
class PhaseTimes {
 public:
  PhaseTimes();
  ~PhaseTimes();
  PhaseTimes(const PhaseTimes&) = delete;
  PhaseTimes& operator=(const PhaseTimes&) = delete;

  void add(Phase phase, double seconds) { seconds_[static_cast<size_t>(phase)] += seconds; }
  // A line per phase, and the total so far.
  std::string table();

 private:
  friend class InPhase;
  Phase enter(Phase phase);

  PhaseTimes* outer_;
  std::array<double, 8> seconds_{};
  Phase phase_ = Phase::Other;
  Stopwatch sinceChange_;
};

// Marks a scope. An inner phase takes its time from the outer one.
class [[nodiscard]] InPhase {
 public:
  explicit InPhase(Phase phase);
  ~InPhase();
  InPhase(const InPhase&) = delete;
  InPhase& operator=(const InPhase&) = delete;

 private:
  Phase outer_ = Phase::Other;
};

template <class Work>
auto inPhase(Phase phase, const Work& work) {
  const InPhase scope(phase);
  return work();
}

}  // namespace warpix
