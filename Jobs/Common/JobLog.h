#pragma once

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <mutex>

#include "Common/Base/Log.h"

namespace warpix {

// A job's messages: everything goes to the log file, and a few lines to the console.
class JobLog final : public Log {
 public:
  struct Console {
    std::FILE* messages = nullptr;
    std::FILE* errors = nullptr;
  };

  using Log::Log;  // without a console
  explicit JobLog(Console console, LogLevel level = LogLevel::Info);

  void openFile(const std::filesystem::path& path);

  void hear(LogLevel level, std::string_view text) override;
  // Redraws one line of a terminal, and does nothing on other consoles.
  void progress(std::string_view label, double share) override;

 private:
  void write(std::FILE* console, std::string_view line);

  std::mutex mutex_;
  Console console_;
  LogLevel level_ = LogLevel::Info;
  std::ofstream file_;
  bool isTerminal_ = false;
  bool showsProgress_ = false;
};

}  // namespace warpix
