#include "Common/Base/Countdown.h"

#include <algorithm>
#include <cmath>

namespace warpix {
namespace {

std::string timeText(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", std::ceil(seconds));
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

void Countdown::advance(double work, const std::string& label) {
  done_ += work;
  const double seconds = stopwatch_.seconds(), left = std::max(work_ - done_ - passed_, 0.0);
  const std::string text = fmt::format("{}, about {} left", label, timeText(seconds / done_ * left));
  // A run of hours should not fill its log.
  if (seconds - lastLine_ >= std::max(10.0, seconds / 20)) {
    lastLine_ = seconds;
    log_.info(text + ".");
  }
  log_.progress(text, 1 - left / work_);
}

}  // namespace warpix
