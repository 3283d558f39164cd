#include "Common/Base/Log.h"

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

Log::Log(Console console, LogLevel level)
    : console_(console),
      level_(level),
      isTerminal_(console.messages != nullptr && isatty(fileno(console.messages)) != 0) {}

void Log::openFile(const std::filesystem::path& path) {
  const std::scoped_lock lock(mutex_);
  file_ = std::ofstream(path);
  if (!file_) {
    throw Error("Cannot write the log {}: {}. Choose an output folder that you may write to.", path.string(),
                std::generic_category().message(errno));
  }
}

void Log::detail(std::string_view text) { write(LogLevel::Info, nullptr, "", text); }
void Log::info(std::string_view text) { tell(LogLevel::Info, console_.messages, "", text); }
void Log::warning(std::string_view text) { tell(LogLevel::Warning, console_.messages, "WARNING: ", text); }
void Log::error(std::string_view text) { tell(LogLevel::Error, console_.errors, "ERROR: ", text); }

void Log::progress(std::string_view label, double fraction) {
  if (listener_.progress) listener_.progress(label, fraction);
  if (!isTerminal_ || level_ < LogLevel::Info) return;
  constexpr int width = 24;
  const double share = std::clamp(fraction, 0.0, 1.0);
  const std::string bar(static_cast<size_t>(share * width), '#');
  const std::scoped_lock lock(mutex_);
  print(console_.messages, fmt::format("{}{} [{:<{}}] {:3.0f}%", clearLine, label, bar, width, 100 * share));
  showsProgress_ = true;
}

void Log::tell(LogLevel level, std::FILE* console, std::string_view prefix, std::string_view text) {
  write(level, console, prefix, text);
  if (listener_.message) listener_.message(level, text);
}

void Log::write(LogLevel level, std::FILE* console, std::string_view prefix, std::string_view text) {
  if (level > level_) return;
  const std::string line = fmt::format("{}{}\n", prefix, text);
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
