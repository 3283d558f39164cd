#pragma once

#include "Common/IO/FileAccess.h"
#include "Jobs/Report/Report.h"

namespace warpix {

// Images, mask and landmarks that are not given come from the folder's elastix.log.
struct ReportJob {
  using File = std::optional<std::filesystem::path>;

  std::filesystem::path folder{};  // a registration's
  File fixed{}, moving{}, fixedMask{};
  std::vector<FileOr<Source>>
      series{};  // of a folder of `warpix series`; else `moving`, or the log, gives it
  File fixedLandmarks{}, movingLandmarks{};
  File fixedLabels{}, movingLabels{};
  ReadOptions reading{}, fixedReading{}, movingReading{};  // the run's, of which the log has the channels
  File page{};           // by default report.html in the folder; the figures lie beside it, as .json
  int threads = 0;       // 0: all
  bool isTyped = true;   // by the user, so the report may show the folders of these paths
  bool endsRun = false;  // then the user has named the folder as an output, and so the report's files in it
  std::optional<FileAccess> pageAccess{}, figuresAccess{};  // of a report that the run has removed
};

struct ReportFiles {
  std::filesystem::path page, figures;
};

// All of these throw Error.

ReportInputs readReportInputs(const ReportJob& job);
ReportFiles filesOf(const ReportJob& job);
// Makes the report of the folder, and saves it.
Report writeReport(const ReportJob& job, Log& log);
// The figures go beside the page, and replace no file but a report's.
void saveReport(const Report& report, const std::filesystem::path& page);

}  // namespace warpix
