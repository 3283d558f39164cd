#include "Apps/ReaderCrashes.h"

#include <unistd.h>

#include <csignal>
#include <cstring>
#include <initializer_list>

#include "Common/IO/ItkFile.h"

namespace warpix {
namespace {

extern "C" void endAfterCrash(int number) {
  if (fileInForeignReader == nullptr) {
    (void)raise(number);  // the default action is back
    return;
  }
  for (const char* text :
       {"ERROR: Cannot read ", fileInForeignReader,
        ": the file is damaged, and its format's library gave up. Copy or export it again.\n"}) {
    if (write(STDERR_FILENO, text, std::strlen(text)) < 0) break;
  }
  _exit(1);
}

}  // namespace

void explainReaderCrashes() {
  struct sigaction action {};
  action.sa_handler = endAfterCrash;
  action.sa_flags = SA_RESETHAND;
  for (const int number : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE}) sigaction(number, &action, nullptr);
}

}  // namespace warpix
