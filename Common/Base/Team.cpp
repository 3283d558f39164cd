#include "Common/Base/Team.h"

#include <pthread.h>

#include <thread>
#include <utility>

#include "Common/Base/Crowding.h"
#include "Common/Base/Stopwatch.h"

namespace warpix {
namespace {

// About as long as a step of an iteration takes.
constexpr double spinSeconds = 100e-6;

// A team lasts for one level, and what it learns holds for its owner's next ones.
thread_local Crowding crowding;

double secondsOn(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

// After spinSeconds, each look gives the core up to whoever needs it. False if the time runs out.
template <class Condition>
bool spinFor(double mostSeconds, const Condition& holds) {
  const Stopwatch waiting;
  for (;;) {
    for (int look = 0; look < 32; ++look) {
      if (holds()) return true;
#ifdef __x86_64__
      __builtin_ia32_pause();
#endif
    }
    const double seconds = waiting.seconds();
    if (seconds > mostSeconds) return false;
    if (seconds > spinSeconds) std::this_thread::yield();
  }
}

}  // namespace

int Team::usefulSize() {
  const int useful = crowding.isLimited() ? crowding.threadsAt(secondsOn(CLOCK_MONOTONIC), size()) : size();
  if (useful != active_.load(std::memory_order_relaxed)) {
    active_ = useful;
    active_.notify_all();
  }
  return useful;
}

void Team::serve(int member) {
  constexpr double awakeSeconds = 2e-3;
  if (clockid_t clock{}; pthread_getcpuclockid(pthread_self(), &clock) == 0)
    members_[member].processorClock = clock;
  for (uint64_t seen = 0;;) {
    for (int active = active_; member >= active; active = active_) active_.wait(active);
    if (!spinFor(awakeSeconds, [&] { return call_.load(std::memory_order_relaxed) != seen; }))
      call_.wait(seen);
    seen = call_.load(std::memory_order_acquire);
    if (seen == dismissed) return;
    if (std::cmp_less(member, seen % (1 << countBits))) tryShare(member, seen >> countBits);
  }
}

void Team::dismiss() {
  call_ = dismissed;
  call_.notify_all();
  active_ = size();
  active_.notify_all();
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

// Spins only while the member has a core. Otherwise it sleeps, which offers the member this one: a yield
// would hand the rest of a time slice to another program.
void Team::awaitShare(const Member& member, uint64_t round) {
  const auto isDone = [&] { return member.progress.load(std::memory_order_acquire) > 2 * round; };
  if (spinFor(spinSeconds, isDone)) return;
  const clockid_t clock = member.processorClock;
  const Stopwatch waiting;
  const double workedBefore = secondsOn(clock);
  double worked = workedBefore;
  while (!spinFor(spinSeconds / 4, isDone)) {
    const double earlier = std::exchange(worked, secondsOn(clock));
    if (worked == earlier) std::this_thread::sleep_for(std::chrono::duration<double>(spinSeconds));
  }
  // Shorter gaps are interrupts and page faults, and no other program's turn.
  constexpr double shortestTurn = 500e-6;
  if (const double waited = waiting.seconds(); waited > shortestTurn)
    crowding.noteLoss(secondsOn(CLOCK_MONOTONIC), waited - (secondsOn(clock) - workedBefore), active_);
}

void Team::run(int count, const std::function<void(int)>& body) {
  const uint64_t round = (call_.load(std::memory_order_relaxed) >> countBits) + 1;
  body_ = &body;
  call_ = round << countBits | count;
  call_.notify_all();
  for (int member = 0; member < count; ++member) tryShare(member, round);

  std::exception_ptr problem;
  for (int member = 0; member < count; ++member) {
    Member& own = members_[member];
    awaitShare(own, round);
    if (own.problem) problem = std::exchange(own.problem, nullptr);
  }
  if (problem) std::rethrow_exception(problem);
}

}  // namespace warpix
