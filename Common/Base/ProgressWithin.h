#pragma once

#include <cmath>

#include "Common/Base/Log.h"

namespace warpix {

// Gives the progress of a part of some work as that of the whole.
class ProgressWithin final : public Log {
 public:
  ProgressWithin(Log& next, double first, double last) : Log(&next), first_(first), last_(last) {}

  void progress(std::string_view label, double share) override {
    Log::progress(label, std::lerp(first_, last_, share));
  }

 private:
  double first_, last_;
};

}  // namespace warpix
