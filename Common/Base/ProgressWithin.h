#pragma once

#include <algorithm>
#include <cmath>

#include "Common/Base/Log.h"

namespace warpix {

// Gives the progress of a part of some work as that of the whole. It never goes back.
class ProgressWithin final : public Log {
 public:
  ProgressWithin(Log& next, double first, double last) : Log(&next), first_(first), last_(last) {}

  void progress(std::string_view label, double share) override {
    reached_ = std::max(reached_, share);
    Log::progress(label, std::lerp(first_, last_, reached_));
  }

 private:
  double first_, last_, reached_ = 0;
};

}  // namespace warpix
