#include "Common/IO/FormatsModule.h"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <system_error>

#include "Common/Base/ChildProcess.h"
#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

constexpr const char* moduleName = "warpix_formats.so";

Error missingModule(std::string_view cause) {
  return Error(
      "this format needs warpix_formats.so beside the program ({}). Put it there, or use MetaImage, NIfTI "
      "or NRRD for images and .tfm for transforms.",
      cause);
}

Error cannotStart(int code) {
  return Error(
      "the process that reads and writes this format cannot be started: {}. Check this job's limits "
      "on processes, open files and memory.",
      std::generic_category().message(code));
}

using Module = std::unique_ptr<ChildProcess>;

Module startModule() {
  const fs::path file = findOwnProgram(moduleName);
  if (file.empty()) throw missingModule("it is not there");
  try {
    Module process = std::make_unique<ChildProcess>(file);
    if (process->channel().next<std::string>() == moduleGreeting) return process;
  } catch (const std::system_error& problem) {
    if (problem.code().value() != EACCES) throw cannotStart(problem.code().value());
    throw missingModule(fmt::format("{} must be executable", file.string()));
  } catch (const Channel::Broken&) {
    throw missingModule(
        fmt::format("{} does not start, as a library is missing or it is of another version", file.string()));
  }
  throw missingModule(fmt::format("{} is of another version", file.string()));
}

class IdleModules {
 public:
  // It is never destroyed, as other threads may be reading at exit.
  static IdleModules& all() {
    static IdleModules& modules = *new IdleModules;
    return modules;
  }

  // Null if there is none.
  Module take() {
    const std::scoped_lock lock(mutex_);
    std::erase_if(modules_, [](const Module& process) { return !process->isOurs(); });
    if (modules_.empty()) return nullptr;
    Module process = std::move(modules_.back());
    modules_.pop_back();
    return process;
  }

  void keep(Module process) {
    const size_t most = std::max(8, threadCount());  // each thread may decode a file's tiles
    const std::scoped_lock lock(mutex_);
    if (modules_.size() < most) modules_.push_back(std::move(process));
  }

 private:
  IdleModules() {
    const auto unlock = [] { all().mutex_.unlock(); };
    pthread_atfork([] { all().mutex_.lock(); }, unlock, unlock);
    (void)std::atexit(endIdleModules);
  }

  std::mutex mutex_;
  std::vector<Module> modules_;
};

// The module has another working folder, and other open files.
std::string placeOf(const fs::path& file) {
  const std::string_view name = file.native();
  if (name.empty()) return "";
  return name.starts_with("/dev/") || name.starts_with("/proc/") ? fs::canonical(file) : fs::absolute(file);
}

// False if the process died. One that has met a damaged file is never used again.
bool isAnswered(const ModuleRequest& request, Module process) try {
  Channel& channel = process->channel();
  channel.put(request.task, placeOf(request.file), request.bytes);
  if (request.putArguments) request.putArguments(channel);
  if (const auto problem = channel.next<std::string>(); !problem.empty()) throw Error("{}", problem);
  if (request.takeResults) request.takeResults(channel);
  IdleModules::all().keep(std::move(process));
  return true;
} catch (const Channel::Broken&) {
  return false;
}

}  // namespace

void askModule(const ModuleRequest& request) {
  // The death of a used process need not be this file's doing.
  if (Module used = IdleModules::all().take(); used && isAnswered(request, std::move(used))) return;
  if (isAnswered(request, startModule())) return;
  if (request.task == ModuleTask::WriteImage || request.task == ModuleTask::EncodeTransforms)
    throw Error("its format's library gave up. Check that the disk has room, or use another format.");
  throw Error("the file is damaged, and its format's library gave up. Copy or export it again.");
}

void requireModule() {
  Module process = IdleModules::all().take();
  IdleModules::all().keep(process ? std::move(process) : startModule());
}

void endIdleModules() {
  while (IdleModules::all().take()) continue;
}

}  // namespace warpix
