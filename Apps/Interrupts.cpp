#include "Apps/Interrupts.h"

#include <csignal>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "Common/IO/Drafts.h"

namespace warpix {
namespace {

// Those that the caller ignores, as nohup does, stay ignored.
sigset_t endingSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU}) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) sigaddset(&signals, number);
  }
  return signals;
}

// The process ends by the signal itself, which is what makes a shell leave its loop.
void awaitSignal(sigset_t signals) {
  int number = 0;
  if (sigwait(&signals, &number) != 0) return;
  abandonDrafts();
  std::signal(number, SIG_DFL);  // a driver's compiler may have installed a handler
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(number);
  std::_Exit(128 + number);  // the first process of a container outlives that
}

}  // namespace

void cleanUpOnInterrupts() {
  const sigset_t signals = endingSignals();
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &signals, &before);  // later threads inherit this
  try {
    std::thread(awaitSignal, signals).detach();
  } catch (const std::system_error&) {
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }
}

}  // namespace warpix
