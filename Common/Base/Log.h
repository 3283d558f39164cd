#pragma once

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <functional>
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

  // For a program that shows these itself. Either may throw, which ends the job.
  struct Listener {
    std::function<void(LogLevel, std::string_view)> message{};  // what a console would get
    std::function<void(std::string_view label, double fraction)> progress{};
  };

  Log() = default;  // silent
  explicit Log(Console console, LogLevel level = LogLevel::Info);

  explicit Log(Listener listener) : listener_(std::move(listener)) {}

  void openFile(const std::filesystem::path& path);

  void detail(std::string_view text);  // file only
  void info(std::string_view text);
  void warning(std::string_view text);
  void error(std::string_view text);

  // Redraws one line of a terminal, and does nothing on other consoles.
  void progress(std::string_view label, double fraction);

 private:
  void tell(LogLevel level, std::FILE* console, std::string_view prefix, std::string_view text);
  void write(LogLevel level, std::FILE* console, std::string_view prefix, std::string_view text);

  std::mutex mutex_;
  Console console_;
  Listener listener_;
  LogLevel level_ = LogLevel::Info;
  std::ofstream file_;
  bool isTerminal_ = false;
  bool showsProgress_ = false;
};

}  // namespace warpix
