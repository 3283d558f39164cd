#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "Common/IO/FileAccess.h"

namespace warpix {

class Log;

// Images, mask and landmarks that are not given come from the folder's elastix.log.
struct ReportJob {
  using File = std::optional<std::filesystem::path>;

  std::filesystem::path folder{};  // a registration's
  File fixed{}, moving{}, fixedMask{};
  File fixedLandmarks{}, movingLandmarks{};
  File fixedLabels{}, movingLabels{};
  File page{};           // by default report.html in the folder; the figures lie beside it, as .json
  int threads = 0;       // 0: all
  bool endsRun = false;  // then the user has named the folder as an output, and so the report's files in it
  std::optional<FileAccess> pageAccess{}, figuresAccess{};  // of a report that the run has removed
};

struct ReportFiles {
  std::filesystem::path page, figures;
  std::string verdict;  // as in RunRecord
};

// Needs no device. Throws Error.
ReportFiles writeReport(const ReportJob& job, Log& log);

}  // namespace warpix
