#include "Components/Registrations/StageProgress.h"

#include <algorithm>

namespace warpix {

ProgressWithin StageProgress::ofSearch() {
  shown_ = work_.search;
  return {log_, 0, work_.search / work_.total};
}

void StageProgress::pyramidsMade(int level) {
  level_ = level;
  show(shown_ + work_.levels[level].pyramids);
}

void StageProgress::beginDescent(int level) {
  level_ = level;
  descentStart_ = shown_;
}

void StageProgress::reach(int iterations) { show(doneAt(iterations)); }

void StageProgress::pass(int iterations) {
  constexpr double longestStep = 0.2;  // in seconds of one core
  if (doneAt(iterations) - shown_ >= std::min(work_.total / 32, longestStep)) reach(iterations);
}

void StageProgress::show(double done) {
  if (done <= shown_) return;
  shown_ = done;
  log_.progress(fmt::format("Resolution {} of {}", level_ + 1, work_.levels.size()), done / work_.total);
}

}  // namespace warpix
