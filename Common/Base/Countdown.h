#pragma once

#include "Common/Base/Log.h"
#include "Common/Base/Stopwatch.h"

namespace warpix {

// Shows how far long work has come, and how long the rest may take: on the progress bar, and now and then in
// a line.
class Countdown {
 public:
  Countdown(Log& log, double work) : log_(log), work_(work) {}

  void pass(double work) { passed_ += work; }  // that needs no doing
  void advance(double work, const std::string& label);

 private:
  Log& log_;
  double work_, done_ = 0, passed_ = 0;
  Stopwatch stopwatch_;
  double lastLine_ = 0;
};

}  // namespace warpix
