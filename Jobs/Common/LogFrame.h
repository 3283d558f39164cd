#pragma once

// The head and the foot of elastix.log and transformix.log, in the form that callers parse.

#include <optional>

#include "Jobs/Common/JobLog.h"

namespace warpix {

constexpr std::string_view compatibleVersion = "5.3.1";
constexpr std::string_view workingFolderLabel = "Working folder: ";

void logHead(Log& log, std::string_view program);
// Says where the relative paths of the log start.
void logWorkingFolder(Log& log);
void logOption(Log& log, std::string_view flag, const std::optional<std::string>& value);
void logSharedOptions(Log& log, const std::filesystem::path& folder, int threads,
                      const std::optional<std::string>& device);
void logTotalTime(Log& log, double seconds);

}  // namespace warpix
