#pragma once

// warpix's own programs, which do for their host what must not or cannot run in its process.

#include <sys/types.h>

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "Common/Base/Channel.h"

namespace warpix {

// Empty if it is not there.
std::filesystem::path findOwnProgram(const char* name);

// WARPIX_PYTHON, or else the usual one, which is python3 unless the host is a Python itself.
std::string pythonProgram();
void setUsualPython(std::string program);  // before any thread asks

// A child has its socket under this number.
constexpr int hostSocket = 3;

// In a child: from now on it ends as soon as its socket is shut, whatever it is doing.
void endWithHost();

// It gets none of the host's files, streams and signal settings, and none of its terminal's signals.
class ChildProcess {
 public:
  // `settings` are NAME=VALUE, and go before the host's environment. A bare name is looked for on PATH.
  // Throws std::system_error.
  explicit ChildProcess(const std::filesystem::path& program, std::vector<std::string> settings = {},
                        std::vector<std::string> arguments = {});
  ~ChildProcess();  // dismisses it, and waits
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  // Not in a fork of the host.
  bool isOurs() const;
  bool hasEnded() const;
  Channel& channel() { return channel_; }
  // A further socket, which is the caller's to close. Its other end goes to the child with one byte. Throws
  // std::system_error.
  int connect() const;
  // The channel breaks if the child keeps it waiting for longer.
  void limitWaits(int seconds) const;
  // From any thread. The channel breaks.
  void dismiss() const;

 private:
  // One end of a pair. It never has the number of a standard stream that the host has closed.
  class Socket {
   public:
    explicit Socket(int given);
    ~Socket();
    Socket(const Socket&) = delete;
    Socket& operator=(const Socket&) = delete;

    int number() const { return number_; }
    // A host that closes all its files may since have given the number to another.
    bool isOpen() const;

   private:
    int number_;
    ino_t inode_;
  };

  ChildProcess(const std::array<int, 2>& ends, const std::filesystem::path& program,
               std::vector<std::string> settings, std::vector<std::string> arguments);

  Socket socket_;
  Channel channel_{socket_.number()};
  pid_t host_, process_ = 0;
};

}  // namespace warpix
