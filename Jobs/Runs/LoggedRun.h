#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace warpix {

// What the log of warpix or of the original elastix says of a run. Any part may be empty.
struct LoggedRun {
  struct Level {
    std::vector<double> metric;  // at each iteration
    std::optional<double> seconds;
    std::string stop;
  };
  struct Stage {
    std::string parameterFile, transform, device;
    std::vector<std::string> metrics;
    std::vector<Level> levels;
  };

  std::string program;  // such as "elastix 5.0.1"
  std::string started, device;
  std::optional<double> seconds;
  std::filesystem::path workingFolder;
  std::map<std::string, std::filesystem::path> paths;  // by flag, such as "-f"; the first of several
  std::vector<Stage> stages;
  std::vector<std::string> warnings;  // warpix's only: the original warns of every default
  bool isUnfinished = false, hasVerdict = false;
  std::filesystem::path earlierLog;  // its name, if this is not from elastix.log

  bool isOurs() const { return program.starts_with("warpix"); }
};

// From elastix.log, or else from the IterationInfo files. After a rerun that left nothing, from the log that
// it set aside.
LoggedRun readLoggedRun(const std::filesystem::path& folder);

}  // namespace warpix
