#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

namespace warpix {

// Details are for a log file, and the others for a console too.
enum class LogLevel { Off, Error, Warning, Info, Detail };

// Where messages go. This one passes them to the next, and without one is silent. Any method may throw, which
// ends the work. Callers of elastix take the word "fail" for a lost run, so only error() may use it.
class Log {
 public:
  Log() = default;
  explicit Log(Log* next) : next_(next) {}
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  virtual ~Log() = default;

  void detail(std::string_view text) { hear(LogLevel::Detail, text); }
  void info(std::string_view text) { hear(LogLevel::Info, text); }
  void warning(std::string_view text) { hear(LogLevel::Warning, text); }
  template <class First, class... Rest>
  void warning(fmt::format_string<const First&, const Rest&...> format, const First& first,
               const Rest&... rest) {
    warning(fmt::format(format, first, rest...));
  }
  void error(std::string_view text) { hear(LogLevel::Error, text); }
  void warnings(const std::vector<std::string>& texts) {
    for (const std::string& text : texts) warning(text);
  }

  virtual void hear(LogLevel level, std::string_view text) {
    if (next_ != nullptr) next_->hear(level, text);
  }
  virtual void progress(std::string_view label, double share) {
    if (next_ != nullptr) next_->progress(label, share);
  }

 private:
  Log* next_ = nullptr;
};

// Keeps the warnings that pass it.
class WarningList : public Log {
 public:
  using Log::Log;

  const std::vector<std::string>& texts() const { return texts_; }

  void hear(LogLevel level, std::string_view text) override {
    if (level == LogLevel::Warning) texts_.emplace_back(text);
    Log::hear(level, text);
  }

 private:
  std::vector<std::string> texts_;
};

}  // namespace warpix
