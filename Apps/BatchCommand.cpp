#include "Apps/BatchCommand.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "Apps/Process.h"
#include "Common/Base/ChildProcess.h"
#include "Common/Base/Error.h"
#include "Jobs/Common/JobLog.h"

namespace warpix {
namespace {

// Imports nothing of warpix, so it is quick. A mere folder of that name has no origin.
constexpr const char* findPackage =
    "from importlib.util import find_spec\n"
    "raise SystemExit(not getattr(find_spec('warpix'), 'origin', None))";

std::vector<char*> pointersTo(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

Error cannotStart(const std::string& command, const std::string& python, int cause) {
  return Error(
      "{} cannot start {}: {}. Set WARPIX_PYTHON to the path of a Python 3.11 or newer that has "
      "the package warpix.",
      command, python, std::generic_category().message(cause));
}

}  // namespace

std::string pythonWithPackage(const std::string& command) {
  std::string python = pythonProgram();
  std::vector<std::string> words{python, "-P", "-c", findPackage};
  pid_t child = 0;
  if (const int cause =
          posix_spawnp(&child, python.c_str(), nullptr, nullptr, pointersTo(words).data(), environ))
    throw cannotStart(command, python, cause);
  int status = 0;
  if (waitpid(child, &status, 0) != child || status == 0) return python;
  throw Error(
      "{} needs Python 3.11 or newer with the package warpix, and {} lacks it. Install it from a "
      "wheel or from warpix's source folder:\n"
      "  python3 -m venv ~/warpix-env\n"
      "  ~/warpix-env/bin/pip install WHEEL_OR_FOLDER\n"
      "  export WARPIX_PYTHON=~/warpix-env/bin/python",
      command, python);
}

int becomeBatch(const std::vector<std::string>& arguments) {
  JobLog log({stdout, stderr});
  return exitCodeOf(log, [&] {
    const std::string python = pythonWithPackage("warpix batch");
    // -P keeps Python from importing files of the working folder.
    std::vector<std::string> words{python, "-P", "-m", "warpix.batch"};
    words.insert(words.end(), arguments.begin(), arguments.end());
    execvp(python.c_str(), pointersTo(words).data());
    throw cannotStart("warpix batch", python, errno);
  });
}

}  // namespace warpix
