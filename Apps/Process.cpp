#include "Apps/Process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include "Apps/Interrupts.h"
#include "Apps/ReaderCrashes.h"
#include "Jobs/Common/JobLog.h"

namespace warpix {
namespace {

// Otherwise the first file opened would take a closed stream's number, and get its text.
void occupyStandardStreams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

bool isUnderSanitizer() { return dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace") != nullptr; }

}  // namespace

void runProcess(const std::function<int()>& body) {
  occupyStandardStreams();
  // A closed pipe and a limit on file sizes become ordinary write errors.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  cleanUpOnInterrupts();
  if (!isUnderSanitizer()) explainReaderCrashes();

  int status = 0;
  JobLog console({stdout, stderr});
  if (const int problem = exitCodeOf(console, [&] { status = body(); })) status = problem;

  // Every file is closed by now, and GPU drivers are slow to tear down. Sanitizers report at exit.
  std::fflush(nullptr);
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
