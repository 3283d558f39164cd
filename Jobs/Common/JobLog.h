#pragma once

// The head and the foot of elastix.log and transformix.log, in the form that callers parse.

#include <filesystem>
#include <string_view>
#include <vector>

namespace warpix {

class Log;
struct RegistrationJob;
struct RegistrationOutcome;
struct TransformixJob;

constexpr std::string_view compatibleVersion = "5.3.1";

// Opens <folder>/<program>.log, unless that or the OpenCL log is one of the inputs.
void openJobLog(Log& log, std::string_view program, const std::filesystem::path& folder,
                const std::vector<std::filesystem::path>& inputs);

void logOptions(Log& log, const RegistrationJob& job);
void logOptions(Log& log, const TransformixJob& job);
void logTotalTime(Log& log, double seconds);

// Makes the job's folder, and runs it between that head and foot.
RegistrationOutcome runLoggedRegistration(const RegistrationJob& job, Log& log);

}  // namespace warpix
