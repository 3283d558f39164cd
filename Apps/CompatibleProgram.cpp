#include "Apps/CompatibleProgram.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>

#include "Apps/Process.h"
#include "Common/Base/Error.h"
#include "Common/Base/Stopwatch.h"
#include "Common/Base/Words.h"
#include "Common/IO/Files.h"
#include "Jobs/Common/JobFolder.h"
#include "Jobs/Common/LogFrame.h"
#include "Jobs/Register/IterationLines.h"

namespace warpix {
namespace {

constexpr int missingFlagStatus = 255;
constexpr int outputFolderStatus = 254;

constexpr std::string_view sharedUsage = R"(
Both elastix and transformix take:
  -out DIR        output folder, which must exist (required)
  -threads N      most CPU threads to use; the GPU stays on
  -loglevel L     off, error, warning or info (the default)
  -priority P     accepted, and without effect
  --device D      auto, native, gpu[:ID] or opencl-cpu[:ID]; "warpix devices" lists them

Alone on the command line:
  --help, --version, --extended-version
)";

// Not fmt::print, which throws when the stream is closed.
void print(const std::string& text) { std::fputs(text.c_str(), stdout); }

void answerLoneArgument(const CompatibleProgram& program, std::string_view argument) {
  const std::string version = fmt::format("{} version: {}\n", program.name, compatibleVersion);
  const std::string identity =
      fmt::format("This is warpix {}, which stands in for {}.\n", WARPIX_VERSION, program.name);
  if (argument == "--version") {
    print(version);
  } else if (argument == "--extended-version") {
    print(fmt::format("{}{}Compiler version: {}\nMemory address size: {}-bit\n", version, identity,
                      __VERSION__, 8 * sizeof(void*)));
  } else if (argument == "--help" || argument == "-help" || argument == "-h") {
    print(fmt::format("{}{}\n{}{}\nExamples:{}", version, identity, program.usage, sharedUsage,
                      program.examples));
  } else {
    print(fmt::format("Use \"{0} --help\" for information about {0}-usage.\n", program.name));
  }
}

// Reports to stderr what keeps a run from even starting, and returns the exit code.
int checkRequiredFlags(const CompatibleProgram& program, const Flags& flags) {
  JobLog console({stderr, stderr});
  int status = 0;
  const auto require = [&](const std::vector<std::string>& group, int statusWithout) {
    if (std::ranges::any_of(group, [&](const std::string& flag) { return flags.find(flag).has_value(); }))
      return;
    console.error(fmt::format(R"(No CommandLine option "{}" given!)", fmt::join(group, R"(" or ")")));
    status = statusWithout;
  };
  for (const auto& group : program.required) require(group, missingFlagStatus);
  require({"-out"}, outputFolderStatus);
  if (const auto folder = flags.find("-out"); folder && !isFolder(*folder)) {
    console.error(fmt::format(R"(The output directory "{}" does not exist. Create it first.)", *folder));
    status = outputFolderStatus;
  }
  if (status != 0) console.warnings(flags.warnings());
  return status;
}

LogLevel logLevelOf(const Flags& flags) {
  const std::string name = flags.find("-loglevel").value_or("info");
  if (name == "off") return LogLevel::Off;
  if (name == "error") return LogLevel::Error;
  if (name == "warning") return LogLevel::Warning;
  if (name == "info") return LogLevel::Info;
  throw Error(R"("-loglevel {}" is not a log level. Give off, error, warning or info.)", name);
}

int threadsOf(const Flags& flags) {
  const std::string text = flags.find("-threads").value_or("0");
  const int threads = plainNumberIn<int>(text).value_or(-1);
  if (threads < 0) {
    throw Error(R"("-threads {}" is not a count. Give a whole number, or 0 for all cores.)", text);
  }
  return threads;
}

void runJob(const CompatibleProgram& program, const Flags& flags, JobLog& log) {
  const Stopwatch stopwatch;
  const std::filesystem::path folder = *flags.find("-out");
  std::vector<std::filesystem::path> inputs;
  for (const std::string& flag : program.flags.known)
    std::ranges::copy(flags.all(flag), std::back_inserter(inputs));
  if (program.flags.isAlsoKnown != nullptr) {
    for (const auto& [flag, file] : flags.allOf(program.flags.isAlsoKnown)) inputs.emplace_back(file);
  }
  JobFolder held(log, program.name, folder, inputs);
  log.warnings(flags.warnings());
  program.run(flags, {folder, flags.find("--device"), threadsOf(flags)}, log);
  held.finish(stopwatch.seconds());
}

}  // namespace

int runCompatibleProgram(const CompatibleProgram& program, const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) {
    answerLoneArgument(program, arguments.empty() ? "" : arguments[0]);
    return 0;
  }
  FlagRules rules = program.flags;
  rules.known.insert(rules.known.end(), {"-out", "-threads", "-loglevel", "-priority", "--device"});
  const Flags flags(arguments, rules);
  if (const int status = checkRequiredFlags(program, flags)) return status;

  // Errors go to stdout as well, because some callers never drain stderr.
  const LogLevel level = logLevelOf(flags);
  JobLog log({stdout, stdout}, level);
  if (level == LogLevel::Info) sendIterationLinesTo(stdout);
  const int status = exitCodeOf(log, [&] { runJob(program, flags, log); });
  if (status != 0) log.hear(level == LogLevel::Info ? level : LogLevel::Error, program.lastWordsOnError);
  return status;
}

}  // namespace warpix
