#include "Common/Team.h"

#include <thread>
#include <utility>

#include "Common/Stopwatch.h"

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

void Team::run(int count, const std::function<void(int)>& body) {
  const uint64_t round = (call_.load(std::memory_order_relaxed) >> countBits) + 1;
  body_ = &body;
  call_ = round << countBits | count;
  call_.notify_all();
  for (int member = 0; member < count; ++member) tryShare(member, round);

  std::exception_ptr problem;
  for (int member = 0; member < count; ++member) {
    Member& own = members_[member];
    while (!awaitBriefly([&] { return own.progress.load(std::memory_order_acquire) > 2 * round; })) {
    }
    if (own.problem) problem = std::exchange(own.problem, nullptr);
  }
  if (problem) std::rethrow_exception(problem);
}

}  // namespace warpix
