#include "Apps/Process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <system_error>
#include <thread>

#include "Common/IO/Drafts.h"
#include "Common/IO/FormatsModule.h"
#include "Jobs/Common/JobLog.h"

namespace warpix {
namespace {

// Otherwise the first file opened would take a closed stream's number, and get its text.
void occupyStandardStreams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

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

// From now on Ctrl-C, and the signals of a shell or a scheduler that end a process, first remove its drafts.
// Call it before there is a second thread.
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

bool isUnderSanitizer() { return dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace") != nullptr; }

}  // namespace

void runProcess(const std::function<int()>& body) {
  occupyStandardStreams();
  // A closed pipe and a limit on file sizes become ordinary write errors.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // These programs use one queue. NVIDIA's driver would open eight channels, and close them again.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
  cleanUpOnInterrupts();

  int status = 0;
  JobLog console({stdout, stderr});
  if (const int problem = exitCodeOf(console, [&] { status = body(); })) status = problem;

  // Every file is closed by now, and GPU drivers are slow to tear down. Sanitizers report at exit.
  std::fflush(nullptr);
  endIdleModules();
  if (isUnderSanitizer()) std::exit(status);
  std::_Exit(status);
}

int exitCodeOf(Log& log, const std::function<void()>& work) {
  try {
    work();
    return 0;
  } catch (const std::bad_alloc&) {
    log.error(
        "Out of memory. Close other programs or raise this job's memory limit, or ask for less: smaller or "
        "cropped images, fewer samples, or a coarser B-spline grid.");
  } catch (const std::exception& problem) {
    log.error(problem.what());
  }
  return 1;
}

}  // namespace warpix
