#include "OpenCL/DriverGuards.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <string>

#include "OpenCL/DriverCache.h"
#include "OpenCL/Error.h"

namespace warpix::opencl {
namespace {

std::atomic<bool> isForkedChild = false;

// PoCL reads the machine's layout from /sys, through hwloc, and aborts the process if that is missing. The
// loader starts all drivers, whichever type of device is wanted.
void disarmPoclWithoutSysfs() {
  const char* root = std::getenv("HWLOC_FSROOT");
  const std::string layout = std::string(root != nullptr ? root : "") + "/sys/devices/system/cpu";
  if (access(layout.c_str(), R_OK) != 0) setenv("POCL_DEVICES", "none", 0);
}

struct sigaction hostsHandler, driversHandler;

// PoCL installs a handler that skips any division by zero, in the whole process. Kernels are promised
// that, but in the host's code it would hide a fault.
void sortArithmeticFault(int number, siginfo_t* fault, void* context) {
  Dl_info place{};
  if (dladdr(fault->si_addr, &place) != 0 && place.dli_sname != nullptr &&
      std::string_view(place.dli_sname).starts_with("_pocl_kernel"))
    return driversHandler.sa_sigaction(number, fault, context);
  sigaction(SIGFPE, &hostsHandler, nullptr);
  if (fault->si_code <= 0) std::raise(SIGFPE);  // it was sent; a true fault comes again by itself
}

}  // namespace

DriverStart::DriverStart() {
  static std::once_flag once;
  std::call_once(once, [] {
    disarmPoclWithoutSysfs();
    provideDriverCache(ProgramCache::usual());
    pthread_atfork(nullptr, nullptr, [] { isForkedChild = true; });
  });
  sigaction(SIGFPE, nullptr, &handlerBefore_);
}

DriverStart::~DriverStart() {
  struct sigaction now {};
  sigaction(SIGFPE, nullptr, &now);
  if (now.sa_sigaction == handlerBefore_.sa_sigaction || (now.sa_flags & SA_SIGINFO) == 0) return;
  hostsHandler = handlerBefore_;
  driversHandler = now;
  now.sa_sigaction = sortArithmeticFault;
  sigaction(SIGFPE, &now, nullptr);
}

void requireDriversAlive() {
  if (!isForkedChild.load(std::memory_order_relaxed)) return;
  throw Error(Error::Cause::Driver,
              "This process was forked from one that had started OpenCL, and drivers do not survive that. "
              R"(Start workers as new programs, as Python's "spawn" does.)");
}

}  // namespace warpix::opencl
