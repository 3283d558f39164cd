#pragma once

#include <condition_variable>
#include <functional>
#include <list>

#include "OpenCL/MemoryGate.h"
#include "OpenCL/Script.h"

namespace warpix::opencl {

class Context;

// The jobs that are on one device at the same time. A launch costs the host as much as a small job's kernel
// costs the device, and drivers make a process's launches one at a time, so these jobs share theirs.
class Company {
  friend class Seat;

  struct Part {
    Script::Reader reader;
    bool isInRound = false;
    std::exception_ptr problem{};
  };

  static std::shared_ptr<Company> on(const Context& context);
  // The leader first. Empty while a round of those shapes is running.
  std::vector<Part*> roundLedBy(Part& leader);

  MemoryGate gate_;
  std::mutex mutex_;
  std::condition_variable roundEnded_;
  std::shared_ptr<Slab> slab_;
  std::list<Part> parts_;
};

// One job's membership. For one thread at a time.
class Seat {
 public:
  // Waits until the device has `bytes` beside what the other members expect to need, or has no other.
  Seat(const Context& context, size_t bytes);

  bool hasCompany() const { return company_.use_count() > 1; }
  // Made at the first call, with the help of this queue. Throws Error.
  std::shared_ptr<Slab> slab(cl_command_queue queue);
  // Returns once all of the script has run, in rounds with the scripts of the same shapes. Any member may
  // lead a round: `run` must then launch it and wait. If that throws, it does so for all in the round.
  void perform(const Script& script, const std::function<void(const Script&)>& run);

 private:
  const Context& context_;
  std::shared_ptr<Company> company_;
  MemoryGate::Pass pass_;
};

}  // namespace warpix::opencl
