#pragma once

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <string_view>

namespace warpix {

enum class LogLevel { Off, Error, Warning, Info };

// A job's messages: everything goes to the log file, and a few lines to the console.
// Callers of elastix take the word "fail" for a lost run, so only error() may use it.
class Log {
 public:
  struct Console {
    std::FILE* messages = nullptr;
    std::FILE* errors = nullptr;
  };

  Log() = default;  // silent
  explicit Log(Console console, LogLevel level = LogLevel::Info);

  void openFile(const std::filesystem::path& path);

  void detail(std::string_view text);  // file only
  void info(std::string_view text);
  void warning(std::string_view text);
  void error(std::string_view text);

  // Redraws one line of a terminal, and does nothing on other consoles.
  void progress(std::string_view label, double fraction);

 private:
  void write(LogLevel level, std::FILE* console, std::string_view prefix, std::string_view text);

  std::mutex mutex_;
  Console console_;
  LogLevel level_ = LogLevel::Info;
  std::ofstream file_;
  bool isTerminal_ = false;
  bool showsProgress_ = false;
};

}  // namespace warpix
