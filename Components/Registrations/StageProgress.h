#pragma once

#include "Common/Base/ProgressWithin.h"
#include "Components/Registrations/StageWork.h"

namespace warpix {

// Tells a log which share of a stage's work is done.
class StageProgress {
 public:
  StageProgress(StageWork work, Log& log) : work_(std::move(work)), log_(log) {}

  const StageWork& work() const { return work_; }

  // The stage begins with one of these two.
  ProgressWithin ofSearch();
  void skipSearch() { work_.total -= work_.search; }

  void pyramidsMade(int level);
  // The calls below are of this level's iterations, or of its rival's.
  void beginDescent(int level);
  void reach(int iterations);
  // For each single iteration. It passes on only steps that can be seen.
  void pass(int iterations);

 private:
  double doneAt(int iterations) const { return descentStart_ + iterations * work_.levels[level_].iteration; }
  void show(double done);

  StageWork work_;
  Log& log_;
  int level_ = 0;
  double shown_ = 0, descentStart_ = 0;
};

}  // namespace warpix
