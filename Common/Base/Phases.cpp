#include "Common/Base/Phases.h"

#include <fmt/format.h>

#include <numeric>
#include <utility>

namespace warpix {
namespace {

// In the order of Phase.
constexpr std::array names{"start-up",   "reading",    "pyramids", "step estimation",
                           "iterations", "resampling", "writing",  "other"};

thread_local PhaseTimes* recording = nullptr;

}  // namespace

PhaseTimes::PhaseTimes() : outer_(std::exchange(recording, this)) {}

PhaseTimes::~PhaseTimes() { recording = outer_; }

Phase PhaseTimes::enter(Phase phase) {
  add(phase_, std::exchange(sinceChange_, {}).seconds());
  return std::exchange(phase_, phase);
}

std::string PhaseTimes::table() {
  enter(phase_);
  const double total = std::accumulate(seconds_.begin(), seconds_.end(), 0.0);
  const auto line = [&](const char* name, double seconds) {
    return fmt::format("\n{:<16} {:>10.1f} {:>5.0f}%", name, 1000 * seconds, 100 * seconds / total);
  };
  std::string text = fmt::format("{:<16} {:>10} {:>6}", "Phase", "ms", "share");
  for (size_t phase = 0; phase < names.size(); ++phase) text += line(names[phase], seconds_[phase]);
  return text + line("total", total);
}

InPhase::InPhase(Phase phase) {
  if (recording != nullptr) outer_ = recording->enter(phase);
}

InPhase::~InPhase() {
  if (recording != nullptr) recording->enter(outer_);
}

}  // namespace warpix
