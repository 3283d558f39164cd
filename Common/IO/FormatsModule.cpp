#include "Common/IO/FormatsModule.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <system_error>

#include "Common/Base/Error.h"
#include "Common/IO/Files.h"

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

// Where the loader would look for a library that this object needs.
std::vector<fs::path> searchPathOf(link_map* object) {
  Dl_serinfo size{};
  if (dlinfo(object, RTLD_DI_SERINFOSIZE, &size) != 0) return {};
  std::vector<Dl_serinfo> room(size.dls_size / sizeof size + 1, size);
  if (dlinfo(object, RTLD_DI_SERINFO, room.data()) != 0) return {};
  std::vector<fs::path> folders;
  for (const Dl_serpath& entry : std::span(+room.front().dls_serpath, size.dls_cnt))
    folders.emplace_back(entry.dls_name);
  return folders;
}

// In a build and in a wheel it lies beside the program or the Python extension that this code is part of. An
// installed program has its folder as its run path.
fs::path moduleFile() {
  Dl_info info{};
  link_map* object = nullptr;
  if (dladdr1(moduleName, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0)
    throw missingModule("the program's own place is unknown");
  std::error_code unknown;
  std::vector<fs::path> folders = searchPathOf(object);
  folders.insert(
      folders.begin(),
      fs::canonical(*object->l_name != '\0' ? object->l_name : "/proc/self/exe", unknown).parent_path());
  for (const fs::path& folder : folders) {
    if (folder.is_absolute() && isThere(folder / moduleName)) return folder / moduleName;
  }
  throw missingModule("it is not there");
}

Error cannotStart(int code) {
  return Error(
      "the process that reads and writes this format cannot be started: {}. Check this job's limits "
      "on processes, open files and memory.",
      std::generic_category().message(code));
}

ino_t inodeOf(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

// One end of a pair. It never has the number of a standard stream that the host has closed.
class Socket {
 public:
  explicit Socket(int given) : number_(fcntl(given, F_DUPFD_CLOEXEC, moduleSocket)) { close(given); }
  ~Socket() {
    if (isOpen()) close(number_);
  }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  int number() const { return number_; }
  // A host that closes all its files may since have given the number to another.
  bool isOpen() const { return inode_ != 0 && inodeOf(number_) == inode_; }

 private:
  int number_;
  ino_t inode_ = inodeOf(number_);
};

// It gets none of the host's files, streams and signal settings, and none of its terminal's signals.
pid_t spawn(const fs::path& program, const Socket& socket) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket.number(), moduleSocket);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, moduleSocket + 1);

  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&settings, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&settings, &signals);
  posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  std::string name = program;
  const std::array<char*, 2> arguments{name.data(), nullptr};
  pid_t process = 0;
  const int problem = posix_spawn(&process, name.c_str(), &files, &settings, arguments.data(), environ);
  posix_spawnattr_destroy(&settings);
  posix_spawn_file_actions_destroy(&files);
  if (problem == EACCES) throw missingModule(fmt::format("{} must be executable", name));
  if (problem != 0) throw cannotStart(problem);
  return process;
}

std::array<int, 2> socketPair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw cannotStart(errno);
  return ends;
}

// The module ends as soon as its socket is shut, whatever it is doing. So it ends with its host, too.
class ModuleProcess {
 public:
  explicit ModuleProcess(const std::array<int, 2>& ends) : socket_(ends[0]) {
    const Socket theirs(ends[1]);
    if (!socket_.isOpen() || !theirs.isOpen()) throw cannotStart(EMFILE);
    process_ = spawn(moduleFile(), theirs);
  }
  ~ModuleProcess() {
    if (!isOurs()) return;
    shutdown(socket_.number(), SHUT_RDWR);
    while (waitpid(process_, nullptr, 0) < 0 && errno == EINTR) continue;
  }
  ModuleProcess(const ModuleProcess&) = delete;
  ModuleProcess& operator=(const ModuleProcess&) = delete;

  // Not in a fork of the host.
  bool isOurs() const { return host_ == getpid() && socket_.isOpen(); }
  Channel& channel() { return channel_; }

 private:
  Socket socket_;
  Channel channel_{socket_.number()};
  pid_t host_ = getpid();
  pid_t process_ = 0;
};

using Module = std::unique_ptr<ModuleProcess>;

Module startModule() {
  Module process = std::make_unique<ModuleProcess>(socketPair());
  try {
    if (process->channel().next<std::string>() == moduleGreeting) return process;
  } catch (const Channel::Broken&) {
    throw missingModule(fmt::format("{} does not start, as a library is missing or it is of another version",
                                    moduleFile().string()));
  }
  throw missingModule(fmt::format("{} is of another version", moduleFile().string()));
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
    constexpr size_t most = 8;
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
