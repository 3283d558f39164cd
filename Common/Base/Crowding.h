#pragma once

namespace warpix {

// How many threads a team can use on a machine that has other work. A thread that loses its core within
// its share holds up all others for a time slice, which is as long as hundreds of loops. So a team that
// loses much time to this shrinks, and it tries to grow again after ever longer pauses. Times are seconds.
class Crowding {
 public:
  bool isLimited() const { return limit_ < unlimited; }
  int threadsAt(double now, int most);

  // The team of that many threads has just waited this long for one that had no core.
  void noteLoss(double now, double loss, int threads);

 private:
  static constexpr int unlimited = 1 << 20;
  static constexpr double shortestPause = 0.1, longestPause = 3.2;

  int limit_ = unlimited;
  double lost_ = 0, lossesSince_ = 0;
  double changedAt_ = 0, pause_ = shortestPause;
  double grownAt_ = -longestPause;
};

}  // namespace warpix
