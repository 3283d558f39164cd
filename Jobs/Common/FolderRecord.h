#pragma once

// Which files of a folder warpix has written. elastix.log lists them with their fingerprints, and takes over
// the list of the log before it. So the folder needs no file that elastix's callers do not expect, and a file
// that the user has changed since is the user's.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "Common/Base/Log.h"

namespace warpix {

// What the log of elastix or transformix says of its folder. Names are relative to that.
class FolderRecord {
 public:
  // Of a log that is absent, unreadable or another program's, the record is empty.
  explicit FolderRecord(const std::filesystem::path& log);

  // Those of the log's run and of earlier ones that are still as they were written.
  std::vector<std::filesystem::path> files() const;
  bool isOurs() const;
  bool isFinished() const;
  // Whether the run ended before it changed any result.
  bool leftNothing() const;
  // The log that the run set aside, if it did not finish and that is still there.
  std::optional<std::filesystem::path> earlierLog() const;

 private:
  std::vector<std::string_view> linesAfter(std::string_view lead) const;
  std::vector<std::filesystem::path> filesOfUnlistedRun() const;

  std::filesystem::path folder_;
  std::string text_;
};

void logEarlierLog(Log& log, const std::filesystem::path& name);
void logEarlierFiles(Log& log, const std::filesystem::path& folder,
                     const std::vector<std::filesystem::path>& names);
// For a draft that is about to get this name.
void logWrittenFile(Log& log, const std::filesystem::path& draft, const std::filesystem::path& name);

// A report can be made at any time after the run, so these go by the file's first bytes.
bool isReportPage(const std::filesystem::path& file);
bool isReportFigures(const std::filesystem::path& file);

}  // namespace warpix
