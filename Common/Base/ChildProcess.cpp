#include "Common/Base/ChildProcess.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

namespace warpix {
namespace {

namespace fs = std::filesystem;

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

ino_t inodeOf(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

void throwIfSet(int code) {
  if (code != 0) throw std::system_error(code, std::generic_category());
}

std::array<int, 2> socketPair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throwIfSet(errno);
  return ends;
}

std::string& usualPython() {
  static std::string program = "python3";
  return program;
}

void closeFrom(int first, posix_spawn_file_actions_t& files) {
#if __GLIBC_PREREQ(2, 34)
  posix_spawn_file_actions_addclosefrom_np(&files, first);
#else
  std::error_code unknown;
  for (const fs::path& open : fs::directory_iterator("/proc/self/fd", unknown)) {
    const int number = std::stoi(open.filename());
    if (number >= first) posix_spawn_file_actions_addclose(&files, number);
  }
#endif
}

pid_t spawn(std::string program, int socket, std::vector<std::string> variables,
            std::vector<std::string> words) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, hostSocket);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
  closeFrom(hostSocket + 1, files);

  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&settings, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&settings, &signals);
  posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  std::vector<char*> environment;
  environment.reserve(variables.size());
  for (std::string& variable : variables) environment.push_back(variable.data());
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) environment.push_back(*entry);
  environment.push_back(nullptr);

  std::vector<char*> arguments{program.data()};
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t process = 0;
  const int problem =
      posix_spawnp(&process, program.c_str(), &files, &settings, arguments.data(), environment.data());
  posix_spawnattr_destroy(&settings);
  posix_spawn_file_actions_destroy(&files);
  throwIfSet(problem);
  return process;
}

}  // namespace

// In a build and in a wheel it lies beside the program or the Python extension that this code is part of. An
// installed program has its folder as its run path.
fs::path findOwnProgram(const char* name) {
  Dl_info info{};
  link_map* object = nullptr;
  if (dladdr1(&hostSocket, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) return {};
  std::error_code unknown;
  std::vector<fs::path> folders = searchPathOf(object);
  folders.insert(
      folders.begin(),
      fs::canonical(*object->l_name != '\0' ? object->l_name : "/proc/self/exe", unknown).parent_path());
  for (const fs::path& folder : folders) {
    if (folder.is_absolute() && fs::exists(folder / name, unknown)) return folder / name;
  }
  return {};
}

std::string pythonProgram() {
  const char* chosen = std::getenv("WARPIX_PYTHON");
  return chosen != nullptr && *chosen != '\0' ? chosen : usualPython();
}

void setUsualPython(std::string program) { usualPython() = std::move(program); }

void endWithHost() {
  std::thread([] {
    pollfd socket{hostSocket, POLLRDHUP, 0};
    while (poll(&socket, 1, -1) <= 0) continue;
    _exit(0);
  }).detach();
}

// Above hostSocket, since glibc 2.28 would close a socket that has the child's number already.
ChildProcess::Socket::Socket(int given)
    : number_(fcntl(given, F_DUPFD_CLOEXEC, hostSocket + 1)), inode_(inodeOf(number_)) {
  close(given);
}

ChildProcess::Socket::~Socket() {
  if (isOpen()) close(number_);
}

bool ChildProcess::Socket::isOpen() const { return inode_ != 0 && inodeOf(number_) == inode_; }

ChildProcess::ChildProcess(const fs::path& program, std::vector<std::string> settings,
                           std::vector<std::string> arguments)
    : ChildProcess(socketPair(), program, std::move(settings), std::move(arguments)) {}

ChildProcess::ChildProcess(const std::array<int, 2>& ends, const fs::path& program,
                           std::vector<std::string> settings, std::vector<std::string> arguments)
    : socket_(ends[0]), host_(getpid()) {
  const Socket theirs(ends[1]);
  if (!socket_.isOpen() || !theirs.isOpen()) throwIfSet(EMFILE);
  process_ = spawn(program, theirs.number(), std::move(settings), std::move(arguments));
}

ChildProcess::~ChildProcess() {
  if (!isOurs()) return;
  dismiss();
  while (waitpid(process_, nullptr, 0) < 0 && errno == EINTR) continue;
}

bool ChildProcess::isOurs() const { return host_ == getpid() && socket_.isOpen(); }

bool ChildProcess::hasEnded() const {
  pollfd socket{socket_.number(), POLLRDHUP, 0};
  return poll(&socket, 1, 0) > 0;
}

int ChildProcess::connect() const {
  const std::array<int, 2> ends = socketPair();
  const Socket ours(ends[0]), theirs(ends[1]);
  const int given = theirs.number();
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof given)> control{};
  const msghdr message{nullptr, 0, &data, 1, control.data(), control.size(), 0};
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  rights->cmsg_len = CMSG_LEN(sizeof given);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &given, sizeof given);
  if (TEMP_FAILURE_RETRY(sendmsg(socket_.number(), &message, MSG_NOSIGNAL)) < 0) throwIfSet(errno);
  const int kept = fcntl(ours.number(), F_DUPFD_CLOEXEC, hostSocket);
  if (kept < 0) throwIfSet(errno);
  return kept;
}

void ChildProcess::limitWaits(int seconds) const {
  const timeval limit{seconds, 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(socket_.number(), SOL_SOCKET, option, &limit, sizeof limit);
}

void ChildProcess::dismiss() const {
  if (isOurs()) shutdown(socket_.number(), SHUT_RDWR);
}

}  // namespace warpix
