#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>
#include <exception>
#include <functional>
#include <vector>

namespace warpix {

// Threads that stay awake between one owner's parallel loops. An iteration has several loops of a few
// microseconds, which is less than a task scheduler takes to hand them out.
class Team {
 public:
  explicit Team(int size) : members_(size), active_(size) {}

  int size() const { return static_cast<int>(members_.size()); }
  // For the owner: how many members are worth calling now. The others sleep.
  int usefulSize();

  // The owner is member 0. Each other member's thread stays in here until dismiss().
  void serve(int member);
  void dismiss();

  // Calls body(member) for the first `count` members. The owner stands in for any that is not there.
  void run(int count, const std::function<void(int)>& body);

 private:
  struct alignas(128) Member {
    std::atomic<uint64_t> progress = 0;  // twice the last round that was begun, plus one once it is done
    std::exception_ptr problem;
    std::atomic<clockid_t> processorClock = CLOCK_MONOTONIC;
  };

  static constexpr uint64_t dismissed = UINT64_MAX;
  static constexpr int countBits = 16;

  void tryShare(int member, uint64_t round);
  void awaitShare(const Member& member, uint64_t round);

  std::vector<Member> members_;
  alignas(128) std::atomic<uint64_t> call_ = 0;  // the round, above its count of members
  const std::function<void(int)>* body_ = nullptr;
  std::atomic<int> active_;
};

}  // namespace warpix
