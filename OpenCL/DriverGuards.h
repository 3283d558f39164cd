#pragma once

// What drivers do to a process, and what it takes to live with that.

#include <csignal>

namespace warpix::opencl {

// Lives while drivers may start up, which they do when they are first asked for platforms and devices.
class DriverStart {
 public:
  DriverStart();
  ~DriverStart();
  DriverStart(const DriverStart&) = delete;
  DriverStart& operator=(const DriverStart&) = delete;

 private:
  struct sigaction handlerBefore_ {};
};

// A driver's threads do not survive fork(), and the child would wait for them for ever. Throws Error there.
void requireDriversAlive();

}  // namespace warpix::opencl
