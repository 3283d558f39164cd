// Reports, of values and of a cohort's folders.

#include <nanobind/stl/tuple.h>

#include "Bindings/Python/Native/Module.h"
#include "Common/Base/Parallel.h"
#include "Jobs/Report/ReportJob.h"
#include "Jobs/Report/SeriesView.h"
#include "Jobs/Report/TypedFolders.h"

namespace warpix::python {
namespace {

using Path = std::filesystem::path;
using Texts = std::vector<std::string>;
using Labels = std::optional<FileOr<Source>>;

// LoggedRun's stages as plain values, so that a result can be pickled.
using LevelRow = std::tuple<std::vector<double>, std::optional<double>, std::string>;
template <class Text>
using History = std::vector<std::tuple<Text, std::string, Text, Texts, std::vector<LevelRow>>>;

History<nb::str> historyOf(const RegistrationOutcome& outcome) {
  History<nb::str> history;
  for (const auto& [parameters, transform, device, metrics, levels] : outcome.history) {
    std::vector<LevelRow> rows;
    rows.reserve(levels.size());
    for (const auto& [metric, seconds, stop] : levels) rows.emplace_back(metric, seconds, stop);
    history.emplace_back(textOf(parameters), transform, textOf(device), metrics, rows);
  }
  return history;
}

void makeRun(LoggedRun* place, const std::string& device, double seconds, const Texts& warnings,
             const History<std::string>& history) {
  LoggedRun& run = *new (place) LoggedRun();
  run.program = "warpix " WARPIX_VERSION;
  run.device = device;
  run.seconds = seconds;
  run.warnings = warnings;
  run.hasVerdict = true;
  for (const auto& [parameters, transform, ownDevice, metrics, rows] : history) {
    run.stages.push_back({parameters, transform, ownDevice, metrics, {}});
    for (const auto& [metric, time, stop] : rows) run.stages.back().levels.push_back({metric, time, stop});
  }
}

// The figures, the page and the warnings. JSON and HTML are UTF-8.
using Answer = std::tuple<std::string, std::string, std::vector<nb::str>>;

Answer answerOf(int threads, const std::function<Report(Log&)>& make) {
  WarningList log;
  Report report;
  {
    const nb::gil_scoped_release unlocked;
    withThreadLimit(threads, [&] { report = make(log); });
  }
  std::vector<nb::str> warnings;
  std::ranges::transform(log.texts(), std::back_inserter(warnings), textOf);
  return {std::move(report.figures), std::move(report.page), warnings};
}

Answer reportOfValues(const StoredTransform& transform, const SideJob& fixed, const SideJob& moving,
                      const ReadOptions& reading, const Labels& fixedLabels, const Labels& movingLabels,
                      const std::optional<LoggedRun>& run, int threads) {
  const ReportInputs inputs{
      transform, fixed, moving, reading, fixedLabels, movingLabels, run.value_or(LoggedRun())};
  return answerOf(threads, [&](Log& log) { return makeReport(inputs, log); });
}

Answer reportOfSeries(const StoredTransform& transform, const std::vector<FileOr<Source>>& series,
                      const ReadOptions& reading,
                      const std::vector<std::pair<std::string, std::vector<double>>>& columns,
                      const Texts& verdicts, const std::vector<Path>& files, const LoggedRun& run,
                      int threads) {
  MotionTable table{{}, verdicts, {files.begin(), files.end()}};
  for (const auto& [title, values] : columns) table.columns.push_back({title, values});
  return answerOf(threads, [&](Log& log) {
    ReportInputs inputs{.transform = transform, .run = run};
    showSeries(series, reading, table, inputs);
    return makeReport(inputs, log);
  });
}

Answer reportOfJob(const Path& folder, const std::map<std::string, Path>& files,
                   const std::vector<ReadOptions>& readings, bool writesPage, int threads) {
  const auto file = [&](const char* column) {
    return files.contains(column) ? ReportJob::File(files.at(column)) : std::nullopt;
  };
  const ReportJob job{.folder = folder,
                      .fixed = file("fixed"),
                      .moving = file("moving"),
                      .fixedMask = file("fixed_mask"),
                      .fixedLandmarks = file("fixed_landmarks"),
                      .movingLandmarks = file("moving_landmarks"),
                      .fixedLabels = file("fixed_labels"),
                      .movingLabels = file("moving_labels"),
                      .reading = readings.at(0),
                      .fixedReading = readings.at(1),
                      .movingReading = readings.at(2),
                      .threads = threads,
                      .isTyped = false};
  return answerOf(threads, [&](Log& log) {
    if (writesPage) return writeReport(job, log);
    ReportInputs inputs = readReportInputs(job);
    inputs.drawsPage = false;
    return makeReport(inputs, log);
  });
}

}  // namespace

void addReports(nb::module_& module) {
  module.def("history_of", historyOf, "outcome"_a);
  nb::class_<LoggedRun>(module, "Run")
      .def("__init__", makeRun, "device"_a, "seconds"_a, "warnings"_a, "history"_a);
  module.def("report", reportOfValues, "transform"_a, "fixed"_a, "moving"_a, "reading"_a,
             "fixed_labels"_a.none(), "moving_labels"_a.none(), "run"_a.none(), "threads"_a);
  module.def("report_of_series", reportOfSeries, "transform"_a, "series"_a, "reading"_a, "columns"_a,
             "verdicts"_a, "files"_a, "run"_a, "threads"_a);
  module.def("report_of_job", reportOfJob, "folder"_a, "files"_a, "readings"_a, "writes_page"_a, "threads"_a);
  module.def(
      "without_folders", [](const std::string& text) { return TypedFolders(ReportInputs{}).shownText(text); },
      "text"_a);
  module.def(
      "save_report",
      [](const std::string& figures, const std::string& page, const Path& path) {
        saveReport({figures, page, ""}, path);
      },
      "figures"_a, "page"_a, "path"_a);
}

}  // namespace warpix::python
