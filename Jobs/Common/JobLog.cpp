#include "Jobs/Common/JobLog.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <system_error>

#include "Common/Base/Error.h"

namespace warpix {
namespace {

constexpr std::string_view clearLine = "\r\033[K";

// A closed console must not cost the run its results, so write errors are ignored.
void print(std::FILE* stream, std::string_view text) {
  (void)std::fwrite(text.data(), 1, text.size(), stream);
  (void)std::fflush(stream);
}

}  // namespace

JobLog::JobLog(Console console, LogLevel level)
    : console_(console),
      level_(level),
      isTerminal_(console.messages != nullptr && isatty(fileno(console.messages)) != 0) {}

void JobLog::openFile(const std::filesystem::path& path) {
  const std::scoped_lock lock(mutex_);
  file_ = std::ofstream(path);
  if (!file_) {
    throw Error("Cannot write the log {}: {}. Choose an output folder that you may write to.", path.string(),
                std::generic_category().message(errno));
  }
}

void JobLog::hear(LogLevel level, std::string_view text) {
  if (std::min(level, LogLevel::Info) <= level_) {
    const bool isError = level == LogLevel::Error;
    std::FILE* console = isError ? console_.errors : console_.messages;
    const char* prefix = isError ? "ERROR: " : level == LogLevel::Warning ? "WARNING: " : "";
    write(level == LogLevel::Detail ? nullptr : console, fmt::format("{}{}\n", prefix, text));
  }
  Log::hear(level, text);
}

void JobLog::progress(std::string_view label, double share) {
  Log::progress(label, share);
  if (!isTerminal_ || level_ < LogLevel::Info) return;
  constexpr int width = 24;
  share = std::clamp(share, 0.0, 1.0);
  const std::string bar(static_cast<size_t>(share * width), '#');
  const std::scoped_lock lock(mutex_);
  print(console_.messages, fmt::format("{}{} [{:<{}}] {:3.0f}%", clearLine, label, bar, width, 100 * share));
  showsProgress_ = true;
}

void JobLog::write(std::FILE* console, std::string_view line) {
  const std::scoped_lock lock(mutex_);
  if (file_.is_open() && !(file_ << line << std::flush)) {
    const std::string cause = std::generic_category().message(errno);
    file_.close();
    if (console_.messages != nullptr && level_ >= LogLevel::Warning)
      print(console_.messages,
            fmt::format("WARNING: The log file ends here: {}. Make room on its disk.\n", cause));
  }
  if (console == nullptr) return;
  if (showsProgress_) print(console_.messages, clearLine);
  showsProgress_ = false;
  print(console, line);
}

}  // namespace warpix
