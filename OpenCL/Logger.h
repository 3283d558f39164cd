#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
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

  void write(std::string_view text);
  bool hasFile() const;
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  mutable std::mutex mutex_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace warpix::opencl
