#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "Common/IO/FolderLock.h"
#include "Jobs/Common/JobLog.h"

namespace warpix {

// The output folder of "elastix" or "transformix" while a job logs to it. A registration has it to itself.
// <program>.log is always the latest job's, and the one before waits under another name until that succeeds.
class JobFolder {
 public:
  // Begins the log. Throws Error, and touches nothing, if the folder is busy or a log is one of the inputs.
  JobFolder(JobLog& log, std::string_view program, const std::filesystem::path& folder,
            const std::vector<std::filesystem::path>& inputs);

  // Ends the log of a job that has succeeded.
  void finish(double seconds);

 private:
  JobLog& log_;
  std::optional<FolderLock> lock_;
  std::optional<std::filesystem::path> setAside_;
};

}  // namespace warpix
