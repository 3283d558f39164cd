#include "Common/Base/Crowding.h"

#include <algorithm>

namespace warpix {

int Crowding::threadsAt(double now, int most) {
  if (isLimited() && now - changedAt_ > pause_) {
    limit_ += std::max(1, limit_ / 3);
    if (limit_ >= most) limit_ = unlimited;
    changedAt_ = grownAt_ = now;
  }
  return std::min(limit_, most);
}

void Crowding::noteLoss(double now, double loss, int threads) {
  constexpr double window = 0.04, bearableLoss = window / 4, soon = 1;
  if (now - loss - lossesSince_ > window) {
    lossesSince_ = now - loss;
    lost_ = 0;
  }
  lost_ += loss;
  if (lost_ < bearableLoss) return;
  if (now - grownAt_ > soon + pause_) {
    pause_ = shortestPause;
  } else if (changedAt_ == grownAt_) {
    pause_ = std::min(2 * pause_, longestPause);
  }
  limit_ = std::max(1, threads * 3 / 4);
  changedAt_ = lossesSince_ = now;
  lost_ = 0;
}

}  // namespace warpix
