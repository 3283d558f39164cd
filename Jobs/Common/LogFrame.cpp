#include "Jobs/Common/LogFrame.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <ctime>

#include "Common/Base/Words.h"

namespace warpix {
namespace {

std::string currentTime() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  std::array<char, 64> text{};
  std::strftime(text.data(), text.size(), "%a %b %e %H:%M:%S %Y", &local);
  return text.data();
}

}  // namespace

void logHead(Log& log, std::string_view program) {
  log.detail(fmt::format("{} is started at {}.", program, currentTime()));
  log.detail(fmt::format("This is warpix {}, which stands in for {} version: {}\n", WARPIX_VERSION, program,
                         compatibleVersion));
}

void logWorkingFolder(Log& log) {
  std::error_code unknown;
  const std::string folder = std::filesystem::current_path(unknown).string();
  // Callers take that word for a lost run, even in "heart-failure".
  if (!unknown && lowerCase(folder).find("fail") == std::string::npos)
    log.detail(fmt::format("{}{}", workingFolderLabel, folder));
}

void logOption(Log& log, std::string_view flag, const std::optional<std::string>& value) {
  log.detail(fmt::format("{:<9} {}", flag, value.value_or("unspecified")));
}

void logSharedOptions(Log& log, const std::filesystem::path& folder, int threads,
                      const std::optional<std::string>& device) {
  logOption(log, "-out", folder / "");
  logOption(log, "-threads", threads > 0 ? std::optional(std::to_string(threads)) : std::nullopt);
  logOption(log, "--device", device);
  log.detail("");
}

void logTotalTime(Log& log, double seconds) {
  const long tenths = std::lround(10 * seconds);
  const long minutes = tenths / 600;
  std::string text = fmt::format("{}.{}s", tenths % 600 / 10, tenths % 10);
  if (minutes > 0) text.insert(0, fmt::format("{}m", minutes % 60));
  if (minutes >= 60) text.insert(0, fmt::format("{}h", minutes / 60));
  log.info(fmt::format("Total time elapsed: {}.", text));
}

}  // namespace warpix
