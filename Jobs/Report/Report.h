#pragma once

// From values to a report's figures and page. ReportJob.h goes from a folder to these values, and to files.

#include "Jobs/Register/RegistrationJob.h"
#include "Jobs/Runs/LoggedRun.h"
#include "Jobs/Series/MotionTable.h"

namespace warpix {

struct ReportInputs {
  StoredTransform transform{};
  SideJob fixed{}, moving{};  // one image each. The points are the landmarks, and the fixed mask counts
  ReadOptions reading{};      // for the sides that have none of their own
  std::optional<FileOr<Source>> fixedLabels{}, movingLabels{};
  LoggedRun run{};
  std::vector<std::string> warnings{};  // besides the run's
  // The report shows the folders of these, and those of the inputs' relative paths.
  std::vector<std::filesystem::path> typedPaths{};
  bool isFixedFromLog = false;  // it may then be another image of that name
  bool drawsPage = true;
  std::optional<MotionTable> motion{};  // of a series, whose frames are then compared with their mean
  std::optional<std::filesystem::path> seriesFile{};
};

struct Report {
  std::string figures, page;  // JSON and HTML
  std::string verdict;        // as in RunRecord
};

// Needs no device, and writes nothing. Throws Error.
Report makeReport(const ReportInputs& inputs, Log& log);

// Those of the inputs that are files, by their keys in the report's figures.
using ReportedFile = std::pair<std::string, std::optional<std::filesystem::path>>;
std::vector<ReportedFile> filesOf(const ReportInputs& inputs);

}  // namespace warpix
