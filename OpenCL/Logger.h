#pragma once

#include <cstdio>
#include <filesystem>
#include <mutex>
#include <string>
#include <string_view>

namespace warpix::opencl {

// <folder>/<prefix>_opencl.log, made when the first line is written. A log that cannot be written
// does not stop the work. Thread-safe.
class Logger {
 public:
  Logger() = default;  // silent
  Logger(const std::string& prefix, const std::filesystem::path& folder);
  ~Logger();
  Logger(const Logger&) = delete;
  Logger& operator=(const Logger&) = delete;

  void write(std::string_view text);
  bool hasFile() const;
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  mutable std::mutex mutex_;
  std::FILE* file_ = nullptr;
};

}  // namespace warpix::opencl
