#pragma once

#include "Components/Quality/ComparedPair.h"
#include "Jobs/Report/Report.h"
#include "Jobs/Runs/LoggedRun.h"

namespace warpix {

// A finished registration, read back from its folder.
struct RegisteredPair : ComparedPair {
  // Finds the files that the job leaves open. Throws Error.
  RegisteredPair(ReportJob job, const LoggedRun& record, Log& log);

  ReportJob files;
  std::filesystem::path transformFile;
  std::vector<std::filesystem::path> allFiles;
  std::vector<std::string> warnings;
  Matrix headerDirection;  // the fixed image's, even where the transform ignores it
};

}  // namespace warpix
