#include "Jobs/Common/JobLog.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <ctime>

#include "Common/Base/Log.h"
#include "Common/Base/Stopwatch.h"
#include "Common/IO/OutputChecks.h"
#include "Jobs/Apply/TransformixJob.h"
#include "Jobs/Common/OutputPlaces.h"
#include "Jobs/Register/RegistrationJob.h"
#include "Jobs/Report/LoggedRun.h"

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

void logOption(Log& log, std::string_view flag, std::string_view value) {
  log.detail(fmt::format("{:<9} {}", flag, value));
}

void logPath(Log& log, std::string_view flag, const std::optional<std::filesystem::path>& path) {
  logOption(log, flag, path ? path->string() : "unspecified");
}

void logPaths(Log& log, std::string_view flag, const std::vector<std::filesystem::path>& paths) {
  if (paths.size() < 2) return logPath(log, flag, paths.empty() ? std::nullopt : std::optional(paths[0]));
  for (size_t number = 0; number < paths.size(); ++number)
    logPath(log, fmt::format("{}{}", flag, number), paths[number]);
}

template <class Job>
void logSharedOptions(Log& log, const Job& job) {
  logPath(log, "-out", job.outputFolder / "");
  logOption(log, "-threads", job.threads > 0 ? std::to_string(job.threads) : "unspecified");
  logOption(log, "--device", job.device.value_or("unspecified"));
  log.detail("");
}

}  // namespace

void openJobLog(Log& log, std::string_view program, const std::filesystem::path& folder,
                const std::vector<std::filesystem::path>& inputs) {
  const std::filesystem::path path = folder / fmt::format("{}.log", program);
  checkInputsSurvive(inputs, {path, folder / fmt::format("{}_opencl.log", program)});
  log.openFile(path);
  log.detail(fmt::format("{} is started at {}.", program, currentTime()));
  log.detail(fmt::format("This is warpix {}, which stands in for {} version: {}\n", WARPIX_VERSION, program,
                         compatibleVersion));
}

void logOptions(Log& log, const RegistrationJob& job) {
  logWorkingFolder(log);
  log.detail("Command line options:");
  logPaths(log, "-f", job.fixed.images);
  logPaths(log, "-m", job.moving.images);
  logPaths(log, "-fMask", job.fixed.masks);
  logPaths(log, "-mMask", job.moving.masks);
  if (job.fixed.points) logPath(log, "-fp", job.fixed.points);
  if (job.moving.points) logPath(log, "-mp", job.moving.points);
  logPath(log, "-t0", job.initialTransform);
  for (const ParameterMap& stage : job.stages) logOption(log, "-p", stage.source());
  logSharedOptions(log, job);
}

void logOptions(Log& log, const TransformixJob& job) {
  log.detail("Command line options:");
  logPath(log, "-in", job.image);
  logPath(log, "-tp", job.transformFile);
  logPath(log, "-def", job.writesField ? "all" : job.points);
  logOption(log, "-jac", job.writesDeterminant ? "all" : "unspecified");
  logOption(log, "-jacmat", job.writesJacobian ? "all" : "unspecified");
  logSharedOptions(log, job);
}

void logTotalTime(Log& log, double seconds) {
  const long tenths = std::lround(10 * seconds);
  const long minutes = tenths / 600;
  std::string text = fmt::format("{}.{}s", tenths % 600 / 10, tenths % 10);
  if (minutes > 0) text.insert(0, fmt::format("{}m", minutes % 60));
  if (minutes >= 60) text.insert(0, fmt::format("{}h", minutes / 60));
  log.info(fmt::format("Total time elapsed: {}.", text));
}

RegistrationOutcome runLoggedRegistration(const RegistrationJob& job, Log& log) {
  const Stopwatch stopwatch;
  makeFolder(job.outputFolder);
  openJobLog(log, "elastix", job.outputFolder, job.inputFiles());
  logOptions(log, job);
  RegistrationOutcome outcome = runRegistration(job, log);
  logTotalTime(log, stopwatch.seconds());
  return outcome;
}

}  // namespace warpix
