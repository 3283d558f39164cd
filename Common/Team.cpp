#include "Common/Team.h"

#include <algorithm>
#include <thread>
#include <utility>

namespace warpix {
namespace {

// Spins for as long as a step of an iteration takes. After that the thread that we wait for may need
// this core, so each look gives it up. False if the wait is a long one.
template <class Condition>
bool awaitBriefly(const Condition& holds) {
  constexpr double spinSeconds = 100e-6, yieldSeconds = 2e-3;
  const Stopwatch waiting;
  for (;;) {
    for (int look = 0; look < 32; ++look) {
      if (holds()) return true;
#ifdef __x86_64__
      __builtin_ia32_pause();
#endif
    }
    const double seconds = waiting.seconds();
    if (seconds > spinSeconds) std::this_thread::yield();
    if (seconds > yieldSeconds) return false;
  }
}

}  // namespace

void Team::serve(int member) {
  for (uint64_t seen = 0;;) {
    if (!awaitBriefly([&] { return call_.load(std::memory_order_relaxed) != seen; })) call_.wait(seen);
    seen = call_.load(std::memory_order_acquire);
    if (seen == dismissed) return;
    if (member < static_cast<int>(seen % (1 << countBits))) tryShare(member, seen >> countBits);
  }
}

void Team::dismiss() {
  call_ = dismissed;
  call_.notify_all();
}

// A round lasts until its shares are done, so whoever begins one finds that round's body.
void Team::tryShare(int member, uint64_t round) {
  Member& own = members_[member];
  uint64_t progress = own.progress.load(std::memory_order_relaxed);
  if (progress >= 2 * round || !own.progress.compare_exchange_strong(progress, 2 * round)) return;
  try {
    (*body_)(member);
  } catch (...) {
    own.problem = std::current_exception();
  }
  own.progress.store(2 * round + 1, std::memory_order_release);
}

// Where other programs want the cores, members are stopped in mid-share, and one thread is the quicker.
void Team::noteWait(double working, double waiting) {
  constexpr double longWait = 1e-3, period = 20e-3, timeAlone = 0.25;
  if (waiting > longWait && waiting > 4 * working) lostInPeriod_ += waiting;
  const double now = age_.seconds();
  if (now - periodStart_ < period) return;
  if (lostInPeriod_ > (now - periodStart_) / 2) aloneUntil_ = now + timeAlone;
  periodStart_ = std::max(now, aloneUntil_);
  lostInPeriod_ = 0;
}

void Team::run(int count, const std::function<void(int)>& body) {
  const double start = age_.seconds();
  if (start < aloneUntil_) {
    for (int member = 0; member < count; ++member) body(member);
    return;
  }
  const uint64_t round = (call_.load(std::memory_order_relaxed) >> countBits) + 1;
  body_ = &body;
  call_ = round << countBits | count;
  call_.notify_all();
  for (int member = 0; member < count; ++member) tryShare(member, round);
  const double worked = age_.seconds();

  std::exception_ptr problem;
  for (int member = 0; member < count; ++member) {
    Member& own = members_[member];
    while (!awaitBriefly([&] { return own.progress.load(std::memory_order_acquire) > 2 * round; })) {
    }
    if (own.problem) problem = std::exchange(own.problem, nullptr);
  }
  noteWait(worked - start, age_.seconds() - worked);
  if (problem) std::rethrow_exception(problem);
}

}  // namespace warpix
